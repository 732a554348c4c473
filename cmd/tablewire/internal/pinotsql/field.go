package pinotsql

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/tablewire/tablewire/datatable"
)

// A field is a column of a Pinot schema.
type field struct {
	name     string
	typ      datatable.Type
	fallback any  // what stands for a null
	notNull  bool // Pinot keeps no record of this column's nulls
	set      func(*datatable.Builder, any) error
	setList  func(*datatable.Builder, []any) error // only if it has many values a row
}

// write sets the next cell from a value of SQLite's.
func (f *field) write(b *datatable.Builder, value any, keepNulls bool) error {
	var list []any
	if f.setList != nil {
		var err error
		list, err = listOf(value)
		if err != nil {
			return err
		}
		if len(list) == 0 { // Pinot stores an empty list as a null
			value, list = nil, []any{f.fallback}
		}
	}
	switch {
	case value == nil && keepNulls && !f.notNull:
		b.Null()
		return nil
	case f.setList != nil:
		return f.setList(b, list)
	case value == nil:
		return f.set(b, f.fallback)
	}
	return f.set(b, value)
}

// listOf reads a JSON array, and leaves out its nulls as Pinot does. Any other value is a list of one.
func listOf(value any) (list []any, _ error) {
	text, _ := value.(string)
	switch {
	case value == nil:
		return nil, nil
	case !strings.HasPrefix(strings.TrimSpace(text), "["):
		return []any{value}, nil
	}
	var elements []json.RawMessage
	if json.Unmarshal([]byte(text), &elements) != nil {
		return nil, fmt.Errorf("%.40q is not a JSON array", text)
	}
	for _, raw := range elements {
		if element := fromJSON(raw); element != nil {
			list = append(list, element)
		}
	}
	return list, nil
}

// fromJSON returns nil for null, the content of a string, and otherwise the JSON text, which keeps every digit.
func fromJSON(raw json.RawMessage) any {
	var text string
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return nil
	case json.Unmarshal(raw, &text) == nil:
		return text
	}
	return string(raw)
}

// A dataType is one of the types that a Pinot schema can name.
type dataType struct {
	single, multiple                datatable.Type // multiple is zero if there are no lists of it
	dimensionDefault, metricDefault any            // metricDefault is nil if they are the same

	check   func(any) error
	set     func(*datatable.Builder, any) error
	setList func(*datatable.Builder, []any) error
}

type builder = datatable.Builder

var dataTypes = map[string]dataType{
	"INT":         typeOf(datatable.TypeInt, toInt, (*builder).Int, int64(math.MinInt32), int64(0)).listed(datatable.TypeIntArray, each(toInt, (*builder).IntArray)),
	"LONG":        typeOf(datatable.TypeLong, toLong, (*builder).Long, int64(math.MinInt64), int64(0)).listed(datatable.TypeLongArray, each(toLong, (*builder).LongArray)),
	"FLOAT":       typeOf(datatable.TypeFloat, toFloat, (*builder).Float, math.Inf(-1), 0.0).listed(datatable.TypeFloatArray, each(toFloat, (*builder).FloatArray)),
	"DOUBLE":      typeOf(datatable.TypeDouble, toDouble, (*builder).Double, math.Inf(-1), 0.0).listed(datatable.TypeDoubleArray, each(toDouble, (*builder).DoubleArray)),
	"BOOLEAN":     typeOf(datatable.TypeBoolean, toBool, (*builder).Bool, int64(0), nil).listed(datatable.TypeBooleanArray, each(toBool, (*builder).BoolArray)),
	"TIMESTAMP":   typeOf(datatable.TypeTimestamp, toMillis, (*builder).Long, int64(0), nil).listed(datatable.TypeTimestampArray, each(toMillis, (*builder).LongArray)),
	"STRING":      typeOf(datatable.TypeString, toString, (*builder).String, "null", nil).listed(datatable.TypeStringArray, each(toString, (*builder).StringArray)),
	"JSON":        typeOf(datatable.TypeJSON, toString, (*builder).String, "null", nil),
	"BYTES":       typeOf(datatable.TypeBytes, toBytes, (*builder).Bytes, "", nil),
	"BIG_DECIMAL": typeOf(datatable.TypeBigDecimal, toDecimal, (*builder).Decimal, int64(0), nil),
	"MAP":         typeOf(datatable.TypeMap, toMap, (*builder).Map, "{}", nil),
}

func typeOf[T any](typ datatable.Type, convert func(any) (T, error), set func(*builder, T), dimensionDefault, metricDefault any) dataType {
	return dataType{
		single: typ, dimensionDefault: dimensionDefault, metricDefault: metricDefault,
		check: func(value any) error {
			_, err := convert(value)
			return err
		},
		set: func(b *builder, value any) error {
			converted, err := convert(value)
			if err == nil {
				set(b, converted)
			}
			return err
		},
	}
}

func (d dataType) listed(typ datatable.Type, set func(*builder, []any) error) dataType {
	d.multiple, d.setList = typ, set
	return d
}

func each[T any](convert func(any) (T, error), set func(*builder, []T)) func(*builder, []any) error {
	return func(b *builder, list []any) (err error) {
		converted := make([]T, len(list))
		for i, value := range list {
			converted[i], err = convert(value)
			if err != nil {
				return err
			}
		}
		set(b, converted)
		return nil
	}
}
