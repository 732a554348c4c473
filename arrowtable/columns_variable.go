package arrowtable

import (
	"errors"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

const offsetBytes = 4

var errNotUTF8 = errors.New("it has text that is not UTF-8")

// borrowed is for text and bytes, which are copied straight from the table's pages.
func borrowed(s source) (column, error) {
	reader, err := datatable.ReadBorrowed(s.table, s.index)
	chunk := make([]datatable.Borrowed, min(chunkRows, s.table.Rows()))
	read := func(from, to int) []datatable.Borrowed {
		return chunk[:reader.Fill(chunk[:min(len(chunk), to-from)], from)]
	}
	return column{
		width: offsetBytes,
		weigh: func(weights []int64, first int) {
			for i, cell := range read(first, first+len(weights)) {
				weights[i] += int64(len(cell))
			}
		},
		convert: func(from, to int, _ *memory.Buffer) (arrow.ArrayData, error) {
			offsets := s.allocate(offsetBytes * (to - from + 1))
			starts := arrow.GetData[int32](offsets.Bytes())
			starts[0] = 0
			for at := from; at < to; at += chunkRows {
				for i, cell := range read(at, to) {
					starts[at-from+i+1] = starts[at-from+i] + int32(len(cell))
				}
			}
			values := s.allocate(int(starts[to-from]))
			rest := values.Bytes()
			for at := from; at < to; at += chunkRows {
				for _, cell := range read(at, to) {
					rest = rest[copy(rest, cell):]
				}
			}
			if s.Type != datatable.TypeBytes && !validText(values.Bytes(), starts) {
				offsets.Release()
				values.Release()
				return nil, errNotUTF8
			}
			return assemble(s, reader, from, to, offsets, values), nil
		},
	}, err
}

// validText checks what a builder would have. A decoded table may have come from elsewhere.
func validText(values []byte, starts []int32) bool {
	for _, start := range starts {
		if int(start) < len(values) && !utf8.RuneStart(values[start]) {
			return false
		}
	}
	return utf8.Valid(values)
}

// spelled is for the types that Arrow lacks, which become text.
func spelled(s source) (column, error) {
	cells, err := celltext.Open(s.table, s.index, s.Column, celltext.Readable)
	return texts(s, func(dst []byte, row int) []byte {
		dst, _ = cells.Append(dst, row)
		return dst
	}), err
}

func decimalTexts(s source) (column, error) {
	reader, err := datatable.Read[datatable.Decimal](s.table, s.index)
	return texts(s, func(dst []byte, row int) []byte { return append(dst, spellDecimal(reader.At(row))...) }), err
}

// spellDecimal uses an exponent only where the scale would be lost without one.
func spellDecimal(d datatable.Decimal) string {
	if d.Scale < 0 {
		return d.String()
	}
	return d.PlainString()
}

func texts(s source, spell func(dst []byte, row int) []byte) column {
	var scratch []byte
	return column{
		width: offsetBytes,
		weigh: func(weights []int64, first int) {
			for i := range weights {
				scratch = spell(scratch[:0], first+i)
				weights[i] += int64(len(scratch))
			}
		},
		convert: func(from, to int, _ *memory.Buffer) (arrow.ArrayData, error) {
			return built(s, from, to, func(b *array.StringBuilder, row int) error {
				scratch = spell(scratch[:0], row)
				b.BinaryBuilder.Append(scratch)
				return nil
			})
		},
	}
}

// built gives each cell that is not null to one of arrow-go's builders.
func built[B array.Builder](s source, from, to int, add func(b B, row int) error) (arrow.ArrayData, error) {
	b := array.NewBuilder(memory.NewGoAllocator(), s.target).(B) // builders count on zeroed memory
	defer b.Release()
	b.Reserve(to - from)
	for row := from; row < to; row++ {
		if s.table.IsNull(row, s.index) {
			b.AppendNull()
		} else if err := add(b, row); err != nil {
			return nil, err
		}
	}
	whole := b.NewArray()
	defer whole.Release()
	whole.Data().Retain()
	return whole.Data(), nil
}

func lists(s source) (column, error) {
	switch s.Type {
	case datatable.TypeIntArray:
		return listsOf(s, datatable.Read[[]int32], fixedSize[int32](4), appending((*array.Int32Builder).AppendValues))
	case datatable.TypeLongArray:
		return listsOf(s, datatable.Read[[]int64], fixedSize[int64](8), appending((*array.Int64Builder).AppendValues))
	case datatable.TypeFloatArray:
		return listsOf(s, datatable.Read[[]float32], fixedSize[float32](4), appending((*array.Float32Builder).AppendValues))
	case datatable.TypeDoubleArray:
		return listsOf(s, datatable.Read[[]float64], fixedSize[float64](8), appending((*array.Float64Builder).AppendValues))
	case datatable.TypeBooleanArray:
		return listsOf(s, datatable.Read[[]bool], fixedSize[bool](1), appending((*array.BooleanBuilder).AppendValues))
	case datatable.TypeTimestampArray:
		return listsOf(s, datatable.Read[[]int64], fixedSize[int64](8), appending(appendMilliseconds))
	case datatable.TypeBytesArray:
		return listsOf(s, datatable.Read[[][]byte], variableSize(func(v []byte) int { return len(v) }), appending((*array.BinaryBuilder).AppendValues))
	case datatable.TypeUUIDArray:
		return textLists(s, datatable.Read[[]datatable.UUID], datatable.UUID.String)
	case datatable.TypeBigDecimalArray:
		return textLists(s, datatable.Read[[]datatable.Decimal], spellDecimal)
	default:
		return textLists(s, datatable.Read[[]string], func(v string) string { return v })
	}
}

func fixedSize[E any](size int) func([]E) int {
	return func(elements []E) int { return size * len(elements) }
}

func variableSize[E any](length func(E) int) func([]E) int {
	return func(elements []E) (size int) {
		for _, element := range elements {
			size += offsetBytes + length(element)
		}
		return size
	}
}

func appending[B array.Builder, E any](add func(b B, elements []E, valid []bool)) func(array.Builder, []E) error {
	return func(b array.Builder, elements []E) error {
		add(b.(B), elements, nil)
		return nil
	}
}

func appendMilliseconds(b *array.TimestampBuilder, elements []int64, valid []bool) {
	b.AppendValues(arrow.GetData[arrow.Timestamp](arrow.GetBytes(elements)), valid)
}

func textLists[E any](s source, open opener[E], spell func(E) string) (column, error) {
	return listsOf(s, open, variableSize(func(e E) int { return len(spell(e)) }), func(b array.Builder, elements []E) error {
		for _, element := range elements {
			text := spell(element)
			if !utf8.ValidString(text) {
				return errNotUTF8
			}
			b.(*array.StringBuilder).Append(text)
		}
		return nil
	})
}

type opener[E any] func(*datatable.Table, int) (*datatable.Reader[[]E], error)

func listsOf[E any](s source, open opener[E], size func([]E) int, add func(array.Builder, []E) error) (column, error) {
	reader, err := open(s.table, s.index)
	var cell [1][]E // its array is used again
	return column{
		width: offsetBytes,
		weigh: func(weights []int64, first int) {
			for i := range weights {
				reader.Fill(cell[:], first+i)
				weights[i] += int64(size(cell[0]))
			}
		},
		convert: func(from, to int, _ *memory.Buffer) (arrow.ArrayData, error) {
			return built(s, from, to, func(b *array.ListBuilder, row int) error {
				b.Append(true)
				reader.Fill(cell[:], row)
				return add(b.ValueBuilder(), cell[0])
			})
		},
	}, err
}
