package datatable

import (
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
)

// A Vector is a run of one column's values, for [Builder.AppendColumns]. It
// refers to the caller's slices, and copies nothing until it is appended.
type Vector struct {
	source vectorSource
	nulls  []bool
}

// A vectorSource is the values behind a Vector.
type vectorSource interface {
	length() int
	fits(column Type) bool
	// weigh estimates the bytes that the values from start up to end take outside their slots.
	weigh(start, end int) int
	// fill sets the builder's next cell and those below it to the values from start up to end.
	fill(b *Builder, start, end int)
}

// Values returns a vector of plain values.
func Values[T Value](values []T) Vector {
	return Vector{source: &plainSource[T]{bindingOf[T](), values}}
}

// Dictionary returns a STRING or JSON vector whose values are entries[id] for
// each of ids. Each entry is looked at once, however often it is used.
func Dictionary(entries []string, ids []int32) Vector {
	return Vector{source: &dictionarySource{entries, ids}}
}

// Nulls returns a vector of n nulls, which fits a column of any type.
func Nulls(n int) Vector { return Vector{source: nullSource(max(n, 0))} }

// WithNulls returns v with each value marked in nulls replaced by null. There
// must be a mark for every value, or nulls must be nil.
func (v Vector) WithNulls(nulls []bool) Vector {
	v.nulls = nulls
	return v
}

// AppendColumns appends rows from one vector per column, all of one length. It
// can be mixed with the row setters between rows.
func (b *Builder) AppendColumns(vectors ...Vector) error {
	if !b.betweenRows() {
		return b.err
	}
	total := b.checkVectors(vectors)
	b.dictionary.epoch++ // these vectors' ids mean nothing to the last call's remaps

	// A page's worth of rows is filled at a time, so that it stays in cache
	// while one column after another passes over it.
	for start, most := 0, total; start < total && b.err == nil; {
		room := min(total-start, most, (len(b.window)-b.base)/b.width)
		n := b.batchSize(vectors, start, room)
		if n < room || n == most {
			most = 2 * n // or heavy rows would be weighed again for every batch before theirs
		}
		base, rows := b.base, b.rows
		for i, v := range vectors {
			b.base, b.rows, b.at = base, rows, b.offsets[i]
			v.fill(b, start, start+n)
		}
		b.base, b.rows, b.at = base, rows, 0
		if err := b.commitRows(n); err != nil {
			return err
		}
		start += n
	}
	return b.err
}

// checkVectors returns the vectors' length, or fails the builder.
func (b *Builder) checkVectors(vectors []Vector) (rows int) {
	if len(vectors) != len(b.schema) {
		b.fail(fmt.Errorf("datatable: row %d: got %d vectors for %d columns", b.earlierRows+int64(b.rows), len(vectors), len(b.schema)))
		return 0
	}
	for i, v := range vectors {
		if v.source == nil || !v.source.fits(b.schema[i].Type) {
			b.failCell(b.offsets[i], fmt.Errorf("the vector does not hold %v values", b.schema[i].Type))
			return 0
		}
		switch n := v.source.length(); {
		case i > 0 && n != rows:
			b.failCell(b.offsets[i], fmt.Errorf("got %d values, but %d for the first column", n, rows))
		case v.nulls != nil && len(v.nulls) != n:
			b.failCell(b.offsets[i], fmt.Errorf("got %d null marks for %d values", len(v.nulls), n))
		default:
			rows = n
		}
	}
	return rows
}

// batchSize returns how many rows to fill at once: n, or fewer if their values
// would carry a block far past its size.
func (b *Builder) batchSize(vectors []Vector, start, n int) int {
	if b.options.Emit == nil {
		return n
	}
	allowed := max(b.options.BlockBytes/8, databuffer.PageSize)
	for n > 1 {
		weight := 0
		for _, v := range vectors {
			weight += v.source.weigh(start, start+n)
		}
		if weight <= allowed {
			break
		}
		n = max(1, min(n/2, n/(weight/allowed)))
	}
	return n
}

func (v Vector) fill(b *Builder, start, end int) {
	if v.nulls == nil {
		v.source.fill(b, start, end)
		return
	}
	for start < end {
		next := start + 1
		for next < end && v.nulls[next] == v.nulls[start] {
			next++
		}
		if v.nulls[start] {
			nullSource(0).fill(b, start, next)
		} else {
			v.source.fill(b, start, next)
		}
		start = next
	}
}

// stepDown moves to the cell at the given offset, n rows further down.
func (b *Builder) stepDown(cell, n int) {
	b.at = cell
	b.base += n * b.width
	b.rows += n
}

type plainSource[T any] struct {
	binding *binding[T]
	values  []T
}

func (s *plainSource[T]) length() int { return len(s.values) }

func (s *plainSource[T]) fits(column Type) bool { return fits(s.binding.typ, column) }

func (s *plainSource[T]) weigh(start, end int) int {
	if s.binding.weigh == nil {
		return 0
	}
	return s.binding.weigh(s.values[start:end])
}

func (s *plainSource[T]) fill(b *Builder, start, end int) {
	if s.binding.fill != nil {
		s.binding.fill(b, s.values[start:end])
	} else {
		fillEach(b, s.values[start:end], s.binding.set)
	}
}

type nullSource int

func (s nullSource) length() int      { return int(s) }
func (nullSource) fits(Type) bool     { return true }
func (nullSource) weigh(_, _ int) int { return 0 }

func (nullSource) fill(b *Builder, start, end int) {
	cell := b.at
	for range end - start {
		b.Null()
		b.stepDown(cell, 1)
	}
}

type dictionarySource struct {
	entries []string
	ids     []int32
}

// A remap turns the ids of a column's Dictionary vector into the table's own.
// Entries of another epoch are unset, so it is never cleared.
type remap []struct{ epoch, id uint32 }

func (b *Builder) remapOf(cell, entries int) remap {
	if b.remaps == nil {
		b.remaps = make([]remap, len(b.schema))
	}
	known := &b.remaps[b.columnAt(cell)]
	if missing := entries - len(*known); missing > 0 {
		*known = append(*known, make(remap, missing)...)
	}
	return (*known)[:entries]
}

func (s *dictionarySource) length() int { return len(s.ids) }

func (s *dictionarySource) fits(column Type) bool { return fits(TypeString, column) }

func (s *dictionarySource) weigh(start, end int) int {
	weight := 0
	for _, id := range s.ids[start:end] {
		if uint(id) < uint(len(s.entries)) {
			weight += len(s.entries[id])
		}
	}
	return weight
}

func (s *dictionarySource) fill(b *Builder, start, end int) {
	cell := b.at
	known, epoch := b.remapOf(cell, len(s.entries)), b.dictionary.epoch
	for _, id := range s.ids[start:end] {
		if uint(id) >= uint(len(known)) {
			b.failCell(cell, fmt.Errorf("id %d is outside the dictionary of %d entries", id, len(known)))
			return
		}
		entry := &known[id]
		if entry.epoch != epoch {
			entry.epoch, entry.id = epoch, b.intern(s.entries[id], cell)
		}
		b.set32(TypeString, entry.id)
		b.stepDown(cell, 1)
	}
}
