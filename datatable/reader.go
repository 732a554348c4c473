package datatable

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"sync"
)

// A Reader reads one column of a table as values of type T. A null cell reads
// as T's zero value; [Reader.IsNull] tells it from a real one.
//
// A Reader is valid until the table handle that it came from is released. It is
// not safe for concurrent use, but any number can read one table at once.
type Reader[T any] struct {
	table   *Table
	binding *binding[T]
	slots   slotColumn
	nulls   rowSet
	allNull bool // the column is UNKNOWN, so its slots are not a T's
	fixed   cursor
	values  valueReader
}

// Read returns a reader of the column at the given position, or an error that
// names the column if its type does not go with T, or T cannot hold one of its values.
//
// Values are safe to keep after the table is released. The strings of a table
// share one copy of its dictionary, so clone any that will long outlive the rest.
func Read[T Value](table *Table, column int) (*Reader[T], error) {
	return newReader(table, column, bindingOf[T]())
}

// ReadBorrowed is like [Read] for a STRING, JSON or BYTES column, but copies a
// value only if it straddles segments.
func ReadBorrowed(table *Table, column int) (*Reader[Borrowed], error) {
	if schema := table.live().schema; uint(column) < uint(len(schema)) && schema[column].Type == TypeBytes {
		return newReader(table, column, &borrowedBytes)
	}
	return newReader(table, column, &borrowedString)
}

// ReadStringIDs is like [Read] for a STRING or JSON column, but gives each cell's place in the table's
// dictionary. Cells with the same id, in any column of that table, have the same text, so work on one
// can serve them all. Equal texts may still have different ids.
func ReadStringIDs(table *Table, column int) (*Reader[int32], error) {
	if schema := table.live().schema; uint(column) < uint(len(schema)) && schema[column].Type.plain() != TypeString && schema[column].Type != TypeUnknown {
		return nil, fmt.Errorf("datatable: %s is %s, and has no string ids", schema.describe(column), schema[column].TypeName())
	}
	return newReader(table, column, &stringIDs)
}

var (
	stringIDs      = binding[int32]{typ: TypeString, get: getInt, gather: gather[int32]}
	borrowedBytes  = binding[Borrowed]{typ: TypeBytes, get: getBorrowedBytes, getAll: getAllBorrowedBytes}
	borrowedString = binding[Borrowed]{typ: TypeString, get: getBorrowedString, getAll: getAllBorrowedStrings}
)

func newReader[T any](table *Table, column int, b *binding[T]) (*Reader[T], error) {
	l := table.live()
	if column < 0 || column >= len(l.schema) {
		return nil, fmt.Errorf("datatable: no column %d in a table of %d columns", column, len(l.schema))
	}
	// An UNKNOWN column is all nulls, which any type can stand for.
	c := l.schema[column]
	if !b.fits(c) && c.Type != TypeUnknown {
		return nil, fmt.Errorf("datatable: %s is %s, and cannot be read as %v", l.schema.describe(column), c.TypeName(), reflect.TypeFor[T]())
	}
	r := &Reader[T]{
		table: table, binding: b, slots: l.slotsOf(column), nulls: l.nullsOf(column), allNull: c.Type == TypeUnknown,
		fixed: cursor{buf: l.buf}, values: l.valuesOf(column),
	}
	if row := r.firstMisfit(c); row >= 0 {
		return nil, fmt.Errorf("datatable: row %d, %s: the value is out of range for a %s that is read as %v", row, l.schema.describe(column), c.TypeName(), reflect.TypeFor[T]())
	}
	return r, nil
}

// firstMisfit returns the first row whose value a T would not hold, or -1. Finding it now means that At cannot fail.
func (r *Reader[T]) firstMisfit(c Column) int {
	holds := r.binding.holds
	if r.binding.typ == TypeBigDecimal && !r.table.live().wideDecimals {
		return -1
	}
	if least, most, bounded := c.Logical.bounds(); bounded && slices.Contains(r.binding.kinds, c.Logical.Kind) {
		unused := 64 - 8*r.slots.size
		holds = func(_ *valueReader, slot uint64) bool {
			v := int64(slot) << unused >> unused
			return least <= v && v <= most
		}
	}
	if holds == nil {
		return -1
	}
	var batch [slotBatch]uint64
	for first, rows := 0, r.table.Rows(); first < rows; first += len(batch) {
		slots := batch[:min(len(batch), rows-first)]
		r.slots.load(&r.fixed, slots, first)
		for i, slot := range slots {
			if !r.nulls.has(first+i) && !holds(&r.values, slot) {
				return first + i
			}
		}
	}
	return -1
}

// IsNull reports whether the cell in the given row is null.
func (r *Reader[T]) IsNull(row int) bool {
	r.table.live().checkRow(row)
	return r.nulls.has(row)
}

// HasNulls reports whether any cell of the column is null.
func (r *Reader[T]) HasNulls() bool { return len(r.nulls) > 0 }

// Nulls yields the rows from start up to end whose cells are null, counted from start.
func (r *Reader[T]) Nulls(start, end int) iter.Seq[int] { return r.nulls.within(max(start, 0), end) }

// At returns the cell in the given row. It panics if the row is out of range.
func (r *Reader[T]) At(row int) T {
	var zero T
	if r.IsNull(row) {
		return zero
	}
	return r.binding.get(&r.values, r.slots.at(&r.fixed, row), zero)
}

// All yields each row number with its cell.
func (r *Reader[T]) All() iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for row := range r.table.Rows() {
			if !yield(row, r.At(row)) {
				return
			}
		}
	}
}

// Fill reads the cells from the given row on into dst, and returns how many it
// read: len(dst), or fewer at the table's end. It is the fastest way to read;
// on a large table, take about a thousand rows of each column in turn.
//
// Where dst's elements are slices, other than [Borrowed], their arrays are
// overwritten and used again. Clear dst first to keep earlier values.
func (r *Reader[T]) Fill(dst []T, row int) int {
	rows := r.table.Rows()
	if row < 0 || row > rows {
		panic("datatable: row out of range")
	}
	dst = dst[:min(len(dst), rows-row)]
	switch {
	case r.allNull:
	case r.binding.gather != nil:
		r.fillNumbers(dst, row)
	case len(dst) == 1: // as for cells that may each be large
		r.getEach([]uint64{r.slots.at(&r.fixed, row)}, dst, row)
	default:
		r.fillValues(dst, row)
	}
	var zero T
	for i := range r.nulls.within(row, row+len(dst)) {
		dst[i] = zero
	}
	return len(dst)
}

func (r *Reader[T]) fillNumbers(dst []T, row int) {
	for len(dst) > 0 {
		data, n := r.slots.run(&r.fixed, row, len(dst))
		if n == 0 {
			dst[0], n = r.At(row), 1
		} else {
			r.binding.gather(dst[:n], data, r.slots.stride)
		}
		dst, row = dst[n:], row+n
	}
}

func (r *Reader[T]) fillValues(dst []T, row int) {
	batch := slotBatches.Get().(*[slotBatch]uint64) // it would escape from the stack
	defer slotBatches.Put(batch)
	for len(dst) > 0 {
		slots := batch[:min(len(batch), len(dst))]
		r.slots.load(&r.fixed, slots, row)
		if r.binding.getAll != nil && (r.binding.typ != TypeString || r.values.dictionary.count() > 0) {
			for i := range r.nulls.within(row, row+len(slots)) {
				slots[i] = 0 // a placeholder need not be valid, and this is: an empty value, or the first string
			}
			r.binding.getAll(&r.values, slots, dst)
		} else {
			r.getEach(slots, dst, row)
		}
		dst, row = dst[len(slots):], row+len(slots)
	}
}

var slotBatches = sync.Pool{New: func() any { return new([slotBatch]uint64) }}

func (r *Reader[T]) getEach(slots []uint64, dst []T, row int) {
	for i, slot := range slots {
		if !r.nulls.has(row + i) {
			dst[i] = r.binding.get(&r.values, slot, dst[i])
		}
	}
}
