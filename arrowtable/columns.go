package arrowtable

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/datatable"
)

// chunkRows is how many cells are read at a time.
const chunkRows = 256

// A column converts one of a table's columns.
type column struct {
	// width is the bytes that each row takes. weigh, if set, adds the rest to weights, for the rows from first on.
	width int
	weigh func(weights []int64, first int)
	// fill, if set, writes values of that width, for the rows from first on. They then come to convert, which takes them over.
	fill    func(values []byte, first int) error
	convert func(from, to int, filled *memory.Buffer) (arrow.ArrayData, error)
}

// A source is a table's column, and what it is to become. Memory from mem need not be zeroed.
type source struct {
	table *datatable.Table
	index int
	datatable.Column
	target arrow.DataType
	mem    memory.Allocator
}

var errUnexpectedNull = errors.New("it has a null, and the result's first rows promised none")

func openColumn(s source) (column, error) {
	switch t := s.target.(type) {
	case *arrow.Int32Type, *arrow.Date32Type:
		return numbers[int32](s)
	case *arrow.Int64Type, *arrow.TimestampType, *arrow.DurationType:
		return numbers[int64](s)
	case *arrow.Float32Type:
		return numbers[float32](s)
	case *arrow.Float64Type:
		return numbers[float64](s)
	case *arrow.Int8Type:
		return numbers[int8](s)
	case *arrow.Int16Type:
		return numbers[int16](s)
	case *arrow.Uint8Type:
		return numbers[uint8](s)
	case *arrow.Uint16Type:
		return numbers[uint16](s)
	case *arrow.Uint32Type:
		return numbers[uint32](s)
	case *arrow.Uint64Type:
		return numbers[uint64](s)
	case *arrow.Time32Type:
		return mapped(s, timeOfDay[int32](s.Logical))
	case *arrow.Time64Type:
		return mapped(s, timeOfDay[int64](s.Logical))
	case *arrow.Decimal128Type:
		return mapped(s, func(d datatable.Decimal128) (decimal128.Num, error) {
			n := decimal128.New(d.Hi, d.Lo)
			if d != (datatable.Decimal128{}) && (int32(d.Scale) != t.Scale || !n.FitsInPrecision(t.Precision)) {
				return n, fmt.Errorf("%v is not a %v", d, s.Logical)
			}
			return n, nil
		})
	case *arrow.Decimal256Type:
		return mapped(s, func(d datatable.Decimal) (n decimal256.Num, _ error) {
			if d.Unscaled == nil {
				return n, nil
			}
			if int32(d.Scale) != t.Scale || d.Unscaled.BitLen() > 255 || !decimal256.FromBigInt(d.Unscaled).FitsInPrecision(t.Precision) {
				return n, fmt.Errorf("%.100v is not a %v", d, s.Logical)
			}
			return decimal256.FromBigInt(d.Unscaled), nil
		})
	case *arrow.BooleanType:
		return booleans(s)
	case *arrow.ListType:
		return lists(s)
	case *arrow.NullType:
		return column{convert: func(from, to int, _ *memory.Buffer) (arrow.ArrayData, error) {
			return array.NewData(t, to-from, []*memory.Buffer{nil}, nil, to-from, 0), nil
		}}, nil
	}
	if s.Type == datatable.TypeString || s.Type == datatable.TypeJSON || s.Type == datatable.TypeBytes {
		return borrowed(s)
	}
	if s.Type == datatable.TypeBigDecimal {
		return decimalTexts(s)
	}
	return spelled(s)
}

func timeOfDay[T int32 | int64](l datatable.Logical) func(int64) (T, error) {
	end := int64(24 * time.Hour / l.Unit)
	return func(ticks int64) (T, error) {
		if ticks < 0 || ticks >= end {
			return 0, errors.New("in Arrow, times of day end before 24:00:00")
		}
		return T(ticks), nil
	}
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// numbers is for cells that are Arrow's values as they are.
func numbers[T number](s source) (column, error) {
	reader, err := datatable.Read[T](s.table, s.index)
	return fixedWidth(s, reader, func(values []byte, first int) error {
		reader.Fill(arrow.GetData[T](values), first)
		return nil
	}), err
}

// mapped is for other values of a fixed width. A null comes to translate as the zero value.
func mapped[From datatable.Value, To int32 | int64 | decimal128.Num | decimal256.Num](s source, translate func(From) (To, error)) (column, error) {
	reader, err := datatable.Read[From](s.table, s.index)
	chunk := make([]From, min(chunkRows/4, s.table.Rows())) // small, since every such column keeps one
	return fixedWidth(s, reader, func(values []byte, first int) (err error) {
		out := arrow.GetData[To](values)
		for at := 0; at < len(out); at += len(chunk) {
			for i, cell := range chunk[:reader.Fill(chunk[:min(len(chunk), len(out)-at)], first+at)] {
				out[at+i], err = translate(cell)
				if err != nil {
					return err
				}
			}
		}
		return nil
	}), err
}

func fixedWidth[T any](s source, reader *datatable.Reader[T], fill func(values []byte, first int) error) column {
	return column{
		width: s.target.(arrow.FixedWidthDataType).Bytes(), fill: fill,
		convert: func(from, to int, filled *memory.Buffer) (arrow.ArrayData, error) {
			return assemble(s, reader, from, to, filled), nil
		},
	}
}

func booleans(s source) (column, error) {
	reader, err := datatable.Read[bool](s.table, s.index)
	return column{width: 1, convert: func(from, to int, _ *memory.Buffer) (arrow.ArrayData, error) {
		values := s.allocate((to - from + 7) / 8)
		bits := values.Bytes()
		clear(bits)
		var chunk [chunkRows]bool
		for at := from; at < to; at += len(chunk) {
			for i, set := range chunk[:reader.Fill(chunk[:min(len(chunk), to-at)], at)] {
				bitutil.SetBitTo(bits, at-from+i, set)
			}
		}
		return assemble(s, reader, from, to, values), nil
	}}, err
}

func (s source) allocate(size int) *memory.Buffer { return allocate(s.mem, size) }

func allocate(mem memory.Allocator, size int) *memory.Buffer {
	buffer := memory.NewResizableBuffer(mem)
	buffer.Resize(size)
	return buffer
}

// assemble takes over buffers, and puts the rows' validity before them.
func assemble[T any](s source, reader *datatable.Reader[T], from, to int, buffers ...*memory.Buffer) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := 0
	for i := range reader.Nulls(from, to) {
		if validity == nil {
			validity = s.allocate((to - from + 7) / 8)
			defer validity.Release()
			memory.Set(validity.Bytes(), 0xFF)
		}
		bitutil.ClearBit(validity.Bytes(), i)
		nulls++
	}
	data := array.NewData(s.target, to-from, append([]*memory.Buffer{validity}, buffers...), nil, nulls, 0)
	for _, buffer := range buffers {
		buffer.Release()
	}
	return data
}
