package tablejson

import (
	"fmt"

	"github.com/tablewire/tablewire/datatable"
)

// A form is how one column type is read from JSON and written to it.
type form struct {
	set   func(*datatable.Builder, node) error
	cells func(table *datatable.Table, column int) (appendCell, error)
}

type appendCell = func(dst []byte, row int) []byte

type builder = datatable.Builder

var (
	parseUUID    = parseText(datatable.ParseUUID)
	parseDecimal = parseText(datatable.ParseDecimal)
)

var forms = [...]form{
	datatable.TypeInt:        newForm((*builder).Int, parseInt, appendInteger),
	datatable.TypeLong:       newForm((*builder).Long, parseLong, appendInteger),
	datatable.TypeFloat:      newForm((*builder).Float, parseFloat, appendFloat),
	datatable.TypeDouble:     newForm((*builder).Double, parseDouble, appendDouble),
	datatable.TypeBoolean:    newForm((*builder).Bool, parseBool, appendBool),
	datatable.TypeTimestamp:  newForm((*builder).Long, parseLong, appendInteger),
	datatable.TypeString:     newForm((*builder).String, parseString, appendString),
	datatable.TypeJSON:       newForm((*builder).String, parseString, appendString),
	datatable.TypeBytes:      newForm((*builder).Bytes, parseHex, appendHex),
	datatable.TypeUUID:       newForm((*builder).UUID, parseUUID, appendText),
	datatable.TypeBigDecimal: newForm((*builder).Decimal, parseDecimal, appendText),
	datatable.TypeMap:        newForm((*builder).Map, parseMap, appendMap),
	datatable.TypeObject:     newForm((*builder).Object, parseObject, appendObject),
	datatable.TypeUnknown: {
		set:   func(_ *builder, n node) error { return n.mismatch("null") },
		cells: cellsOf(appendBool), // any type reads a column of nulls
	},

	datatable.TypeIntArray:        newForm((*builder).IntArray, parseArray(parseInt), appendArray(appendInteger[int32])),
	datatable.TypeLongArray:       newForm((*builder).LongArray, parseArray(parseLong), appendArray(appendInteger[int64])),
	datatable.TypeFloatArray:      newForm((*builder).FloatArray, parseArray(parseFloat), appendArray(appendFloat)),
	datatable.TypeDoubleArray:     newForm((*builder).DoubleArray, parseArray(parseDouble), appendArray(appendDouble)),
	datatable.TypeBooleanArray:    newForm((*builder).BoolArray, parseArray(parseBool), appendArray(appendBool)),
	datatable.TypeTimestampArray:  newForm((*builder).LongArray, parseArray(parseLong), appendArray(appendInteger[int64])),
	datatable.TypeStringArray:     newForm((*builder).StringArray, parseArray(parseString), appendArray(appendString)),
	datatable.TypeBytesArray:      newForm((*builder).BytesArray, parseArray(parseHex), appendArray(appendHex)),
	datatable.TypeUUIDArray:       newForm((*builder).UUIDArray, parseArray(parseUUID), appendArray(appendText[datatable.UUID])),
	datatable.TypeBigDecimalArray: newForm((*builder).DecimalArray, parseArray(parseDecimal), appendArray(appendText[datatable.Decimal])),
}

// Cells returns a function that appends the JSON form of the column's cell in a
// given row. Like a [datatable.Reader], it is valid until table is released and
// is not safe for concurrent use.
func Cells(table *datatable.Table, column int) (func(dst []byte, row int) []byte, error) {
	schema := table.Schema()
	if column < 0 || column >= len(schema) {
		return nil, fmt.Errorf("tablejson: no column %d in a table of %d columns", column, len(schema))
	}
	return forms[schema[column].Type].cells(table, column)
}

func newForm[T datatable.Value](set func(*builder, T), parse func(node) (T, error), write func([]byte, T) []byte) form {
	return form{
		set: func(b *builder, n node) error {
			v, err := parse(n)
			if err == nil {
				set(b, v)
			}
			return err
		},
		cells: cellsOf(write),
	}
}

func parseArray[E any](parse func(node) (E, error)) func(node) ([]E, error) {
	return func(n node) (elements []E, err error) {
		if !n.startsWith("[") {
			return nil, n.mismatch("an array")
		}
		for i, child := range n.children() {
			element, err := parse(child)
			if err != nil {
				return nil, fmt.Errorf("element %d: %w", i, err)
			}
			elements = append(elements, element)
		}
		return elements, nil
	}
}

func appendArray[E any](write func([]byte, E) []byte) func([]byte, []E) []byte {
	return func(dst []byte, elements []E) []byte {
		dst = append(dst, '[')
		for i, element := range elements {
			dst = write(appendComma(dst, i), element)
		}
		return append(dst, ']')
	}
}

func cellsOf[T datatable.Value](write func([]byte, T) []byte) func(*datatable.Table, int) (appendCell, error) {
	return func(table *datatable.Table, column int) (appendCell, error) {
		reader, err := datatable.Read[T](table, column)
		if err != nil {
			return nil, err
		}
		return func(dst []byte, row int) []byte {
			if reader.IsNull(row) {
				return append(dst, "null"...)
			}
			return write(dst, reader.At(row))
		}, nil
	}
}
