package arrowtable

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablewire/tablewire/datatable"
)

// A vectorMaker returns the rows of an array from one up to another. The vector is valid until its next call.
type vectorMaker func(from, to int) (datatable.Vector, error)

// A getter returns the value at a place in an array, which is not null.
type getter[T any] func(at int) (T, error)

func makerOf(c datatable.Column, v view) vectorMaker {
	switch c.Type {
	case datatable.TypeInt:
		return direct(v, ints(v.values))
	case datatable.TypeLong, datatable.TypeTimestamp:
		return direct(v, longs(v.values))
	case datatable.TypeFloat:
		return direct(v, floats(v.values))
	case datatable.TypeDouble:
		return direct(v, valuesOf[float64](v.values))
	case datatable.TypeBoolean:
		return gathered(v, valuesOf[bool](v.values))
	case datatable.TypeString:
		return gathered(v, valuesOf[string](v.values))
	case datatable.TypeJSON:
		return gathered(v, jsonTexts(v.values))
	case datatable.TypeBytes:
		return gathered(v, valuesOf[[]byte](v.values))
	case datatable.TypeUUID:
		return gathered(v, uuids(v.values))
	case datatable.TypeBigDecimal:
		if get := smallDecimals(v.values); get != nil {
			return gathered(v, get)
		}
		return gathered(v, decimals(v.values))
	case datatable.TypeMap:
		return gathered(v, converted(v.values, parseMap))
	case datatable.TypeObject:
		return gathered(v, converted(v.values, parseObject))
	case datatable.TypeUnknown:
		return func(from, to int) (datatable.Vector, error) { return datatable.Nulls(to - from), nil }
	default:
		return listMaker(c.Type, v)
	}
}

func listMaker(t datatable.Type, v view) vectorMaker {
	switch t {
	case datatable.TypeIntArray:
		return gatheredLists(v, ints, datatable.Values[[]int32])
	case datatable.TypeLongArray, datatable.TypeTimestampArray:
		return gatheredLists(v, longs, datatable.Values[[]int64])
	case datatable.TypeFloatArray:
		return gatheredLists(v, floats, datatable.Values[[]float32])
	case datatable.TypeDoubleArray:
		return gatheredLists(v, valuesOf[float64], datatable.Values[[]float64])
	case datatable.TypeBooleanArray:
		return gatheredLists(v, valuesOf[bool], datatable.Values[[]bool])
	case datatable.TypeStringArray:
		return gatheredLists(v, valuesOf[string], datatable.Values[[]string])
	case datatable.TypeBytesArray:
		return gatheredLists(v, valuesOf[[]byte], datatable.Values[[][]byte])
	case datatable.TypeUUIDArray:
		return gatheredLists(v, uuids, datatable.Values[[]datatable.UUID])
	default:
		return gatheredLists(v, decimals, datatable.Values[[]datatable.Decimal])
	}
}

// direct uses an array's own memory, if that is a slice of T.
func direct[T int32 | int64 | float32 | float64](v view, get getter[T]) vectorMaker {
	own, ok := v.values.(interface{ Values() []T })
	if !ok || v.mayHaveNulls() {
		return gathered(v, get)
	}
	return func(from, to int) (datatable.Vector, error) { return datatable.Values(own.Values()[from:to]), nil }
}

func gathered[T datatable.Value](v view, get getter[T]) vectorMaker {
	return gatheredAs(v, datatable.Values[T], get)
}

func gatheredAs[T any](v view, vectorOf func([]T) datatable.Vector, get getter[T]) vectorMaker {
	var values []T
	var nulls []bool
	return func(from, to int) (datatable.Vector, error) {
		if len(values) < to-from {
			values, nulls = make([]T, to-from), make([]bool, to-from)
		}
		var zero T
		anyNull := false
		for i := range to - from {
			at := v.locate(from + i)
			values[i], nulls[i], anyNull = zero, at < 0, anyNull || at < 0
			if at < 0 {
				continue
			}
			var err error
			values[i], err = get(at)
			if err != nil {
				return datatable.Vector{}, err
			}
		}
		if anyNull {
			return vectorOf(values[:to-from]).WithNulls(nulls[:to-from]), nil
		}
		return vectorOf(values[:to-from]), nil
	}
}

var errNullElement = errors.New("a list has a null element")

func gatheredLists[E any](v view, open func(arrow.Array) getter[E], vectorOf func([][]E) datatable.Vector) vectorMaker {
	list := v.values.(array.ListLike)
	elements := viewOf(list.ListValues())
	get := open(elements.values)
	return gatheredAs(v, vectorOf, func(at int) ([]E, error) {
		start, end := list.ValueOffsets(at)
		cell := make([]E, end-start)
		for i := range cell {
			place := elements.locate(int(start) + i)
			if place < 0 {
				return nil, errNullElement
			}
			var err error
			cell[i], err = get(place)
			if err != nil {
				return nil, err
			}
		}
		return cell, nil
	})
}

// valuesOf returns nil unless a's Value method gives a T.
func valuesOf[T any](a arrow.Array) getter[T] {
	return converted(a, func(v T) (T, error) { return v, nil })
}

func converted[From, To any](a arrow.Array, convert func(From) (To, error)) getter[To] {
	typed, ok := a.(interface{ Value(int) From })
	if !ok {
		return nil
	}
	return func(at int) (To, error) { return convert(typed.Value(at)) }
}

func widened[From ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32, To int32 | int64](a arrow.Array) getter[To] {
	return converted(a, func(v From) (To, error) { return To(v), nil })
}

func firstOf[T any](candidates ...getter[T]) getter[T] {
	for _, get := range candidates {
		if get != nil {
			return get
		}
	}
	return nil
}

func ints(a arrow.Array) getter[int32] {
	return firstOf(valuesOf[int32](a), widened[int8, int32](a), widened[int16, int32](a), widened[uint8, int32](a), widened[uint16, int32](a),
		widened[arrow.Date32, int32](a), converted(a, daysOf))
}

func daysOf(date arrow.Date64) (int32, error) {
	const perDay = 24 * 60 * 60 * 1000
	days := int32(date / perDay)
	if arrow.Date64(days)*perDay != date {
		return 0, fmt.Errorf("%d ms is not a number of days that fits in 32 bits", date)
	}
	return days, nil
}

func longs(a arrow.Array) getter[int64] {
	return firstOf(valuesOf[int64](a), widened[uint32, int64](a), widened[arrow.Timestamp, int64](a), widened[arrow.Duration, int64](a),
		widened[arrow.Time32, int64](a), widened[arrow.Time64, int64](a))
}

func floats(a arrow.Array) getter[float32] {
	if halves, ok := a.(*array.Float16); ok {
		return func(at int) (float32, error) { return halves.Value(at).Float32(), nil }
	}
	return valuesOf[float32](a)
}

// smallDecimals returns nil unless every value of a's type fits in 128 bits.
func smallDecimals(a arrow.Array) getter[datatable.Decimal128] {
	var scale int16
	if t, ok := a.DataType().(arrow.DecimalType); ok {
		scale = int16(t.GetScale())
	}
	switch a := a.(type) {
	case *array.Uint64:
		return func(at int) (datatable.Decimal128, error) { return datatable.Decimal128{Lo: a.Value(at)}, nil }
	case *array.Decimal32:
		return func(at int) (datatable.Decimal128, error) {
			return datatable.NewDecimal128(int64(a.Value(at)), scale), nil
		}
	case *array.Decimal64:
		return func(at int) (datatable.Decimal128, error) {
			return datatable.NewDecimal128(int64(a.Value(at)), scale), nil
		}
	case *array.Decimal128:
		return func(at int) (datatable.Decimal128, error) {
			return datatable.Decimal128{Hi: a.Value(at).HighBits(), Lo: a.Value(at).LowBits(), Scale: scale}, nil
		}
	default:
		return nil
	}
}

func decimals(a arrow.Array) getter[datatable.Decimal] {
	if wide, ok := a.(*array.Decimal256); ok {
		scale := int16(a.DataType().(arrow.DecimalType).GetScale())
		return func(at int) (datatable.Decimal, error) {
			return datatable.Decimal{Unscaled: wide.Value(at).BigInt(), Scale: scale}, nil
		}
	}
	return converted(a, datatable.ParseDecimal)
}

func uuids(a arrow.Array) getter[datatable.UUID] {
	return firstOf(converted(a, datatable.ParseUUID), converted(a, func(raw []byte) (datatable.UUID, error) { return datatable.UUID(raw), nil }))
}

func parseMap(text string) (m datatable.Map, err error) {
	err = json.Unmarshal([]byte(text), &m)
	return m, err
}

func parseObject(text string) (datatable.Object, error) {
	var spelled struct {
		Type  int32  `json:"type"`
		Bytes string `json:"bytes"`
	}
	if err := json.Unmarshal([]byte(text), &spelled); err != nil {
		return datatable.Object{}, err
	}
	payload, err := hex.DecodeString(spelled.Bytes)
	return datatable.Object{Tag: spelled.Type, Payload: payload}, err
}

// jsonTexts takes text as it is, and spells anything else as arrow-go does.
func jsonTexts(a arrow.Array) getter[string] {
	return firstOf(valuesOf[string](a), func(at int) (_ string, err error) {
		defer func() {
			if cause := recover(); cause != nil { // which is how arrow-go reports a nested value that has no JSON
				err = fmt.Errorf("%v", cause)
			}
		}()
		text, err := json.Marshal(a.GetOneForMarshal(at))
		return string(text), err
	})
}
