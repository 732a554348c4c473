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
func Nulls(n int) Vector { return Vector{source: nullSource(n)} }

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
	if b.err != nil {
		return b.err
	}
	b.dictionary.epoch++ // these vectors' ids mean nothing to the last call's remaps
	defer func() { clear(b.firstUsers) }()
	lanes, others := b.splitVectors(vectors, make([]lane, 0, 16), make([]placedVector, 0, 16))

	// A page's worth of rows is filled at a time, so that it stays in cache
	// while one column after another passes over it.
	for start, most := 0, total; start < total; {
		room := min(total-start, most, (len(b.window)-b.base)/b.width)
		n := b.batchSize(others, start, room)
		if n < room || n == most {
			most = 2 * n // or heavy rows would be weighed again for every batch before theirs
		}
		base, rows := b.base, b.rows
		scatterLanes(b.window[base:], b.width, lanes, start, n)
		for _, v := range others {
			b.base, b.rows, b.at = base, rows, v.offset
			v.fill(b, start, start+n)
		}
		b.base, b.rows, b.at = base, rows, 0
		if err := b.commitRows(n); err != nil {
			return err
		}
		start += n
	}
	return nil
}

// A placedVector is a vector with the offset of its slot in a row.
type placedVector struct {
	Vector
	offset int
}

// splitVectors appends to lanes the vectors of numbers without nulls, and the rest to others.
func (b *Builder) splitVectors(vectors []Vector, lanes []lane, others []placedVector) ([]lane, []placedVector) {
	for i, v := range vectors {
		if source, ok := v.source.(laneSource); ok && v.nulls == nil {
			if l, ok := source.lane(b.offsets[i]); ok {
				lanes = append(lanes, l)
				continue
			}
		}
		others = append(others, placedVector{v, b.offsets[i]})
	}
	return lanes, others
}

// checkVectors returns the vectors' length, or fails the builder.
func (b *Builder) checkVectors(vectors []Vector) (rows int) {
	if len(vectors) != len(b.schema) {
		b.fail(fmt.Errorf("datatable: row %d: got %d vectors for %d columns", b.earlierRows+int64(b.rows), len(vectors), len(b.schema)))
		return 0
	}
	for i, v := range vectors {
		if v.source == nil || !v.source.fits(b.schema[i]) {
			b.failCell(b.offsets[i], fmt.Errorf("the vector does not hold %s values", b.schema[i].TypeName()))
			return 0
		}
		switch n := v.source.length(); {
		case n < 0:
			b.failCell(b.offsets[i], fmt.Errorf("a vector cannot have %d values", n))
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
func (b *Builder) batchSize(vectors []placedVector, start, n int) int {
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
