package celltext

import "github.com/tablewire/tablewire/datatable"

const batchRows = 64

// A batch reads a column some rows ahead, since that is faster than a cell at a time.
type batch[T any] struct {
	reader   *datatable.Reader[T]
	hasNulls bool
	first    int
	values   []T
}

func openBatch[T any](open func(*datatable.Table, int) (*datatable.Reader[T], error), table *datatable.Table, index, rows int) (*batch[T], error) {
	reader, err := open(table, index)
	if err != nil {
		return nil, err
	}
	return &batch[T]{reader: reader, hasNulls: reader.HasNulls(), values: make([]T, 0, min(rows, table.Rows()))}, nil
}

func (b *batch[T]) at(row int) (_ T, null bool) {
	if uint(row-b.first) >= uint(len(b.values)) {
		b.load(row)
	}
	return b.values[row-b.first], b.hasNulls && b.reader.IsNull(row)
}

func (b *batch[T]) load(row int) {
	ahead := b.values[:cap(b.values)]
	if row != b.first+len(b.values) {
		ahead = ahead[:1] // the caller is jumping about
	}
	b.first, b.values = row, ahead[:b.reader.Fill(ahead, row)]
}

func (b *batch[T]) column(class Class, spell func([]byte, T) []byte) Column {
	return Column{Class: class, Append: func(dst []byte, row int) ([]byte, bool) {
		v, null := b.at(row)
		if null {
			return dst, true
		}
		return spell(dst, v), false
	}}
}
