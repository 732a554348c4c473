package datatable

import (
	"slices"
	"time"
)

// A binding ties a Go type to the columns that it can fill and read.
type binding[T any] struct {
	// typ is the column type. A plain one also stands for the types stored like it.
	typ Type
	// kinds are the logical types that it also fits.
	kinds []Kind
	// holds, if set, reports whether a slot's value is in T's range.
	holds func(v *valueReader, slot uint64) bool
	set   func(*Builder, T)
	// get decodes a slot, into reuse if that is a slice with room.
	get func(v *valueReader, slot uint64, reuse T) T
	// weigh estimates the bytes that values take outside their slots. Nil means few or none.
	weigh func([]T) int

	// These are optional, and do for many cells what set and get do for one.
	fill   func(*Builder, []T)
	lane   func(values []T, offset int) lane
	getAll func(v *valueReader, slots []uint64, dst []T)
	gather func(values []T, slots []byte, stride int)
}

func fits(goType, column Type) bool { return goType == column || goType == column.plain() }

func (b *binding[T]) fits(column Column) bool {
	return fits(b.typ, column.Type) || slices.Contains(b.kinds, column.Logical.Kind)
}

func bindingOf[T Value]() *binding[T] {
	for _, candidate := range bindings {
		if b, ok := candidate.(*binding[T]); ok {
			return b
		}
	}
	panic("datatable: a Value type has no binding")
}

var bindings = [...]any{
	bindNumber(TypeInt, (*Builder).Int, getInt),
	bindNumber(TypeLong, (*Builder).Long, getLong),
	bindNumber(TypeFloat, (*Builder).Float, getFloat),
	bindNumber(TypeDouble, (*Builder).Double, getDouble),
	&binding[string]{typ: TypeString, set: (*Builder).String, get: getString, weigh: weighText[string], fill: fillStrings, getAll: getAllStrings},
	&binding[[]byte]{typ: TypeBytes, set: (*Builder).Bytes, get: getBytes, weigh: weighText[[]byte], fill: fillBytes},
	&binding[bool]{typ: TypeBoolean, set: (*Builder).Bool, get: getBool, getAll: getAllBools},
	&binding[time.Time]{typ: TypeTimestamp, kinds: []Kind{KindDate, KindTimestamp}, set: (*Builder).Timestamp, get: getTime, getAll: getAllTimes},
	&binding[UUID]{typ: TypeUUID, set: (*Builder).UUID, get: getUUID},
	&binding[Decimal]{typ: TypeBigDecimal, set: (*Builder).Decimal, get: getDecimal, weigh: weighEach(weighDecimal)},
	&binding[Decimal128]{typ: TypeBigDecimal, holds: holdsDecimal128, set: (*Builder).Decimal128, get: getDecimal128, getAll: getAllDecimal128s, weigh: weighFixed[Decimal128](maxSize128)},
	&binding[time.Duration]{kinds: []Kind{KindTime, KindDuration}, holds: holdsDuration, set: (*Builder).Duration, get: getDuration},
	&binding[uint64]{kinds: []Kind{KindUint64}, holds: holdsUint64, set: (*Builder).Uint64, get: getUint64, weigh: weighFixed[uint64](maxSize128)},
	bindNarrow[int8](KindInt8), bindNarrow[int16](KindInt16), bindNarrow[uint8](KindUint8), bindNarrow[uint16](KindUint16),
	&binding[uint32]{kinds: []Kind{KindUint32}, set: func(b *Builder, v uint32) { b.Long(int64(v)) }, get: getNarrow[uint32]},
	&binding[Map]{typ: TypeMap, set: (*Builder).Map, get: getMap, weigh: weighEach(weighMap)},
	&binding[Object]{typ: TypeObject, set: (*Builder).Object, get: getObject, weigh: weighEach(func(o Object) int { return len(o.Payload) })},

	&binding[[]int32]{typ: TypeIntArray, set: (*Builder).IntArray, get: getIntArray, weigh: weighFlat[int32](4), fill: fillIntArrays, getAll: getAllIntArrays},
	&binding[[]int64]{typ: TypeLongArray, set: (*Builder).LongArray, get: getNumbers[int64](8), weigh: weighFlat[int64](8)},
	&binding[[]float32]{typ: TypeFloatArray, set: (*Builder).FloatArray, get: getNumbers[float32](4), weigh: weighFlat[float32](4)},
	&binding[[]float64]{typ: TypeDoubleArray, set: (*Builder).DoubleArray, get: getNumbers[float64](8), weigh: weighFlat[float64](8)},
	&binding[[]bool]{typ: TypeBooleanArray, set: (*Builder).BoolArray, get: getSlots(4, getBool), weigh: weighFlat[bool](4)},
	&binding[[]time.Time]{typ: TypeTimestampArray, set: (*Builder).TimestampArray, get: getSlots(8, getTime), weigh: weighFlat[time.Time](8)},
	&binding[[]string]{typ: TypeStringArray, set: (*Builder).StringArray, get: getSlots(4, getString), weigh: weighEach(weighText[string])},
	&binding[[][]byte]{typ: TypeBytesArray, set: (*Builder).BytesArray, get: getElements(getBytes), weigh: weighEach(weighText[[]byte])},
	&binding[[]UUID]{typ: TypeUUIDArray, set: (*Builder).UUIDArray, get: getElements(getUUID), weigh: weighFlat[UUID](20)},
	&binding[[]Decimal]{typ: TypeBigDecimalArray, set: (*Builder).DecimalArray, get: getElements(getDecimal), weigh: weighEach(weighEach(weighDecimal))},
}

func bindNumber[T number](typ Type, set func(*Builder, T), get func(*valueReader, uint64, T) T) *binding[T] {
	return &binding[T]{typ: typ, set: set, get: get, fill: fillNumbers[T], lane: newLane[T], gather: gather[T]}
}

type narrow interface {
	int8 | int16 | uint8 | uint16 | uint32
}

func bindNarrow[T narrow](kind Kind) *binding[T] {
	return &binding[T]{kinds: []Kind{kind}, set: func(b *Builder, v T) { b.Int(int32(v)) }, get: getNarrow[T]}
}

func weighFixed[T any](size int) func([]T) int {
	return func(values []T) int { return size * len(values) }
}

func weighText[S string | []byte](values []S) int {
	weight := 4 * len(values)
	for _, v := range values {
		weight += len(v)
	}
	return weight
}

func weighDecimal(d Decimal) int { return minDecimalSize + d.unscaled().BitLen()/8 }

func weighMap(m Map) int {
	weight := 4
	for key, value := range m {
		weight += 8 + len(key) + len(value)
	}
	return weight
}

func weighFlat[T any](size int) func([][]T) int {
	return func(arrays [][]T) int {
		elements := 0
		for _, array := range arrays {
			elements += len(array)
		}
		return size * elements
	}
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
