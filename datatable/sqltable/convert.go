package sqltable

import (
	"database/sql/driver"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// A Conversion says how one column travels. The zero value changes nothing.
type Conversion struct {
	// Type or Logical, if set, is the column's type. Type may be any that
	// [Options.Type] may return. Beside Logical it can be left out.
	Type    datatable.Type
	Logical datatable.Logical

	// Value, if set, replaces each value that is not null, as the driver gave it.
	// It may return nil, a number, a bool, a string, a []byte, a [time.Time], a
	// [time.Duration], a [*big.Int], a [driver.Valuer], a datatable Decimal,
	// Decimal128 or UUID, or for an array column a slice of those. What it returns
	// is kept for a while, so it must not reuse a buffer. An error ends the copy.
	// It runs inside [Options.Wait], and again for [Options.Replay].
	Value func(value any) (any, error)
}

// A list is the elements of an array, each of them standardized.
type list []any

// take turns a driver's value into one that a cell can be set from.
func (c *column) take(value any) (_ any, err error) {
	switch {
	case value == nil:
	case c.own != nil:
		if value, err = c.own(value); err != nil {
			return nil, err
		}
	case c.convert != nil:
		value = c.convert(value)
	}
	switch value.(type) {
	case nil, int64, float64, string, []byte, bool, time.Time, refusal:
		return value, nil
	case time.Duration:
		if c.logical.Kind == datatable.KindTime || c.logical.Kind == datatable.KindDuration {
			return value, nil
		}
	}
	_, valuer := value.(driver.Valuer)
	if slice := reflect.ValueOf(value); isArray(c.fixed) && slice.Kind() == reflect.Slice && !valuer {
		return standardizeAll(slice)
	}
	return standardize(value)
}

func standardizeAll(slice reflect.Value) (_ any, err error) {
	elements := make(list, slice.Len())
	for i := range elements {
		elements[i], err = standardize(slice.Index(i).Interface())
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// standardize returns a [driver.Value] or a [datatable.Decimal] for another type, such as float32.
func standardize(value any) (any, error) {
	switch v := value.(type) {
	case datatable.Decimal:
		return value, nil
	case datatable.Decimal128:
		return v.Decimal(), nil
	case datatable.UUID:
		return v.String(), nil
	case *big.Int:
		if v != nil {
			return datatable.Decimal{Unscaled: v}, nil
		}
	case uint64:
		if int64(v) < 0 {
			return strconv.FormatUint(v, 10), nil
		}
	}
	return driver.DefaultParameterConverter.ConvertValue(value)
}
