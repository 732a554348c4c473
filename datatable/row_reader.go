package datatable

import (
	"iter"
	"time"
)

// A RowReader reads whole rows of a table whose schema is known only at run
// time. It is valid for as long as a [Reader] is, and is not safe for concurrent use.
//
// A null is nil. Any other cell has the [Value] type of its column's logical
// type, or else of its plain type. A decimal is a [Decimal]. Values are safe to keep.
type RowReader struct {
	table *Table
	cells []func(row int) any
}

// ReadRows returns a reader of table's rows. It fails as [Read] does, if a value is out of its Go type's range.
func ReadRows(table *Table) (*RowReader, error) {
	r := &RowReader{table, make([]func(int) any, len(table.live().schema))}
	for i := range r.cells {
		var err error
		r.cells[i], err = readAny(table, i)
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// At returns the given row in a new slice. It panics if the row is out of range.
func (r *RowReader) At(row int) []any {
	r.table.live().checkRow(row)
	values := make([]any, len(r.cells))
	for i, cell := range r.cells {
		values[i] = cell(row)
	}
	return values
}

// All yields each row number with its row.
func (r *RowReader) All() iter.Seq2[int, []any] {
	return func(yield func(int, []any) bool) {
		for row := range r.table.Rows() {
			if !yield(row, r.At(row)) {
				return
			}
		}
	}
}

type boxer func(table *Table, column int) (func(row int) any, error)

func readAny(table *Table, column int) (func(row int) any, error) {
	c := table.live().schema[column]
	if read := boxersByKind[c.Logical.Kind]; read != nil {
		return read(table, column)
	}
	return boxersByType[c.Type](table, column)
}

func boxed[T Value](table *Table, column int) (func(row int) any, error) {
	reader, err := Read[T](table, column)
	return func(row int) any {
		if reader.IsNull(row) {
			return nil
		}
		return reader.At(row)
	}, err
}

var boxersByKind = [len(kindNames)]boxer{
	KindDate: boxed[time.Time], KindTimestamp: boxed[time.Time], KindTime: boxed[time.Duration], KindDuration: boxed[time.Duration],
	KindInt8: boxed[int8], KindInt16: boxed[int16],
	KindUint8: boxed[uint8], KindUint16: boxed[uint16], KindUint32: boxed[uint32], KindUint64: boxed[uint64],
}

var boxersByType = [len(typeNames)]boxer{
	TypeInt: boxed[int32], TypeLong: boxed[int64], TypeFloat: boxed[float32], TypeDouble: boxed[float64],
	TypeBoolean: boxed[bool], TypeTimestamp: boxed[time.Time], TypeString: boxed[string], TypeJSON: boxed[string],
	TypeBytes: boxed[[]byte], TypeUUID: boxed[UUID], TypeBigDecimal: boxed[Decimal],
	TypeMap: boxed[Map], TypeObject: boxed[Object], TypeUnknown: boxed[bool],
	TypeIntArray: boxed[[]int32], TypeLongArray: boxed[[]int64], TypeFloatArray: boxed[[]float32], TypeDoubleArray: boxed[[]float64],
	TypeBooleanArray: boxed[[]bool], TypeTimestampArray: boxed[[]time.Time], TypeStringArray: boxed[[]string],
	TypeBytesArray: boxed[[][]byte], TypeUUIDArray: boxed[[]UUID], TypeBigDecimalArray: boxed[[]Decimal],
}
