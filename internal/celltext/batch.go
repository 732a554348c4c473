package celltext

import "github.com/tablewire/tablewire/datatable"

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
	return b.values[row-b.first], b.isNull(row)
}

func (b *batch[T]) isNull(row int) bool { return b.hasNulls && b.reader.IsNull(row) }

// read returns n cells from row on. A null reads as the zero value.
func (b *batch[T]) read(row, n int) []T {
	b.first, b.values = row, b.values[:b.reader.Fill(b.values[:n], row)]
	return b.values
}

func (b *batch[T]) load(row int) {
	if row == b.first+len(b.values) {
		b.read(row, cap(b.values))
	} else {
		b.read(row, 1) // the caller is jumping about
	}
}

func (b *batch[T]) column(class Class, spell func([]byte, T) []byte, fill drafter[T]) Column {
	return Column{
		class: class,
		Append: func(dst []byte, row int) ([]byte, bool) {
			v, null := b.at(row)
			if null {
				return dst, true
			}
			return spell(dst, v), false
		},
		draft: func(drafts []draft, row int, style *draftStyle) {
			fill(drafts, b.read(row, len(drafts)), style)
			b.draftNulls(drafts, row, style)
		},
	}
}

func (b *batch[T]) draftNulls(drafts []draft, row int, style *draftStyle) {
	if b.hasNulls {
		for i := range b.reader.Nulls(row, row+len(drafts)) {
			drafts[i] = style.null
		}
	}
}
