package datatable

import "time"

// A binding ties a Go type to the columns that it can fill and read.
type binding[T any] struct {
	// typ is the column type. A plain one also stands for the types stored like it.
	typ Type
	set func(*Builder, T)
	// get decodes a slot, into reuse if that is a slice with room.
	get func(v *valueReader, slot uint64, reuse T) T
	// weigh estimates the bytes that a value takes outside its slot. Nil means few or none.
	weigh func(T) int
	// scatter and gather copy between values and slots that lie stride bytes
	// apart. Only numbers have them.
	scatter func(slots []byte, stride int, values []T)
	gather  func(values []T, slots []byte, stride int)
}

func fits(goType, column Type) bool { return goType == column || goType == column.plain() }

func bindingOf[T Value]() *binding[T] {
	for _, candidate := range bindings {
		if b, ok := candidate.(*binding[T]); ok {
			return b
		}
	}
	panic("datatable: a Value type has no binding")
}

var bindings = [...]any{
	&binding[int32]{typ: TypeInt, set: (*Builder).Int, get: getInt, scatter: scatterInts, gather: gatherInts},
	&binding[int64]{typ: TypeLong, set: (*Builder).Long, get: getLong, scatter: scatterLongs, gather: gatherLongs},
	&binding[float32]{typ: TypeFloat, set: (*Builder).Float, get: getFloat, scatter: scatterFloats, gather: gatherFloats},
	&binding[float64]{typ: TypeDouble, set: (*Builder).Double, get: getDouble, scatter: scatterDoubles, gather: gatherDoubles},
	&binding[string]{typ: TypeString, set: (*Builder).String, get: getString, weigh: weighString},
	&binding[[]byte]{typ: TypeBytes, set: (*Builder).Bytes, get: getBytes, weigh: weighBytes},
	&binding[bool]{typ: TypeBoolean, set: (*Builder).Bool, get: getBool},
	&binding[time.Time]{typ: TypeTimestamp, set: (*Builder).Timestamp, get: getTime},
	&binding[UUID]{typ: TypeUUID, set: (*Builder).UUID, get: getUUID},
	&binding[Decimal]{typ: TypeBigDecimal, set: (*Builder).Decimal, get: getDecimal, weigh: weighDecimal},
	&binding[Map]{typ: TypeMap, set: (*Builder).Map, get: getMap, weigh: weighMap},
	&binding[Object]{typ: TypeObject, set: (*Builder).Object, get: getObject, weigh: func(o Object) int { return len(o.Payload) }},

	&binding[[]int32]{typ: TypeIntArray, set: (*Builder).IntArray, get: getNumbers(4, gatherInts), weigh: weighFlat[int32](4)},
	&binding[[]int64]{typ: TypeLongArray, set: (*Builder).LongArray, get: getNumbers(8, gatherLongs), weigh: weighFlat[int64](8)},
	&binding[[]float32]{typ: TypeFloatArray, set: (*Builder).FloatArray, get: getNumbers(4, gatherFloats), weigh: weighFlat[float32](4)},
	&binding[[]float64]{typ: TypeDoubleArray, set: (*Builder).DoubleArray, get: getNumbers(8, gatherDoubles), weigh: weighFlat[float64](8)},
	&binding[[]bool]{typ: TypeBooleanArray, set: (*Builder).BoolArray, get: getSlots(4, getBool), weigh: weighFlat[bool](4)},
	&binding[[]time.Time]{typ: TypeTimestampArray, set: (*Builder).TimestampArray, get: getSlots(8, getTime), weigh: weighFlat[time.Time](8)},
	&binding[[]string]{typ: TypeStringArray, set: (*Builder).StringArray, get: getSlots(4, getString), weigh: weighEach(weighString)},
	&binding[[][]byte]{typ: TypeBytesArray, set: (*Builder).BytesArray, get: getElements(getBytes), weigh: weighEach(weighBytes)},
	&binding[[]UUID]{typ: TypeUUIDArray, set: (*Builder).UUIDArray, get: getElements(getUUID), weigh: weighFlat[UUID](20)},
	&binding[[]Decimal]{typ: TypeBigDecimalArray, set: (*Builder).DecimalArray, get: getElements(getDecimal), weigh: weighEach(weighDecimal)},
}

func weighString(s string) int { return len(s) }

func weighBytes(b []byte) int { return len(b) }

func weighDecimal(d Decimal) int { return minDecimalSize + d.unscaled().BitLen()/8 }

func weighMap(m Map) int {
	weight := 4
	for key, value := range m {
		weight += 8 + len(key) + len(value)
	}
	return weight
}

func weighFlat[T any](size int) func([]T) int {
	return func(elements []T) int { return size * len(elements) }
}

func weighEach[T any](weigh func(T) int) func([]T) int {
	return func(elements []T) int {
		weight := 0
		for _, e := range elements {
			weight += 4 + weigh(e)
		}
		return weight
	}
}
