package datatable

import (
	"fmt"
	"slices"
)

// AppendRange appends the rows of table from start up to end, whatever their
// types, which must be the builder's. It can be mixed with the row setters between rows.
// A column of the builder's that has no logical type takes the table's.
func (b *Builder) AppendRange(table *Table, start, end int) error {
	l := table.live()
	switch {
	case !b.betweenRows():
	case start < 0 || start > end || end > l.header.rows:
		b.fail(fmt.Errorf("datatable: there are no rows %d up to %d in a table of %d", start, end, l.header.rows))
	case len(l.schema) != len(b.schema):
		b.fail(fmt.Errorf("datatable: got a table of %d columns, want %d", len(l.schema), len(b.schema)))
	case len(l.schema) == 0:
		return b.commitRows(end - start)
	default:
		b.adoptLogical(l.schema)
	}
	if b.err != nil {
		return b.err
	}
	vectors := make([]Vector, len(l.schema))
	for i, column := range l.schema {
		vectors[i].source = &rangeSource{
			typ: column.Type, first: start, rows: end - start, slots: l.slotsOf(i), nulls: l.nullsOf(i),
			fixed: cursor{buf: l.buf}, values: l.valuesOf(i),
			refit: column.Type == TypeBigDecimal && column.Logical != b.schema[i].Logical,
		}
	}
	return b.AppendColumns(vectors...)
}

// A rangeSource is a run of another table's column. Its values are copied as they are encoded.
type rangeSource struct {
	typ         Type
	first, rows int
	slots       slotColumn
	nulls       rowSet
	fixed       cursor
	values      valueReader
	refit       bool // the builder's decimals have a precision and a scale that these may lack
}

func (s *rangeSource) length() int { return s.rows }

func (s *rangeSource) fits(column Column) bool { return column.Type == s.typ }

// each visits the slots of the cells from start up to end, until visit returns false.
func (s *rangeSource) each(start, end int, visit func(slot uint64, null bool) bool) {
	var batch [slotBatch]uint64
	for row, end := s.first+start, s.first+end; row < end; {
		slots := batch[:min(len(batch), end-row)]
		s.slots.load(&s.fixed, slots, row)
		for _, slot := range slots {
			if !visit(slot, s.nulls.has(row)) {
				return
			}
			row++
		}
	}
}

func (s *rangeSource) weigh(start, end int) (weight int) {
	t := s.typ.plain()
	if t <= TypeBoolean {
		return 0
	}
	s.each(start, end, func(slot uint64, null bool) bool {
		switch {
		case null:
		case t == TypeString:
			_, length := s.values.dictionary.locate(uint32(slot))
			weight += length
		default:
			weight += s.extent(slot)
		}
		return weight < MaxTableBytes/2 // which is too heavy for any batch, and cannot overflow
	})
	return weight
}

// extent returns the bytes that a slot points to.
func (s *rangeSource) extent(slot uint64) int {
	offset, n := s.values.follow(slot)
	switch t := s.typ.plain(); {
	case t == TypeObject:
		return 4 + n
	case t == TypeStringArray:
		return 4 * n
	case slices.Contains([]Type{TypeBytesArray, TypeUUIDArray, TypeBigDecimalArray}, t):
		end := offset
		for range n {
			end += 4 + int(s.values.uint32At(end))
		}
		return end - offset
	default:
		return n * max(1, elementSize(t))
	}
}

func (s *rangeSource) fill(b *Builder, start, end int) {
	cell, t := b.at, s.typ.plain()
	var known remap
	if t == TypeString || t == TypeStringArray {
		known = b.remapOf(0, s.values.dictionary.count()) // a table's columns have one dictionary, so they share a remap
	}
	s.each(start, end, func(slot uint64, null bool) bool {
		switch {
		case null:
			b.Null()
		case t == TypeString:
			b.set32(t, s.translate(b, known, uint32(slot), cell))
		case s.refit:
			b.Decimal(getDecimal(&s.values, slot, Decimal{}))
		case t > TypeBoolean:
			s.copyValue(b, known, slot)
		case s.slots.size == 4:
			b.set32(t, uint32(slot))
		default:
			b.set64(t, slot)
		}
		b.stepDown(cell, 1)
		return b.err == nil
	})
}

func (s *rangeSource) translate(b *Builder, known remap, id uint32, cell int) uint32 {
	entry := &known[id]
	if epoch := b.dictionary.epoch; entry.epoch != epoch {
		entry.epoch, entry.id = epoch, b.intern(s.values.dictionary.string(id), cell)
	}
	return entry.id
}

func (s *rangeSource) copyValue(b *Builder, known remap, slot uint64) {
	cell, t := b.at, s.typ.plain()
	offset, n := s.values.follow(slot)
	if !b.wants(t) {
		return
	}
	b.storeRef(n)
	for end := offset + s.extent(slot); offset < end && b.err == nil; {
		if t == TypeStringArray {
			b.putUint32(&b.variable, s.translate(b, known, s.values.uint32At(offset), cell))
			offset += 4
			continue
		}
		run := s.values.run(offset)
		run = run[:min(len(run), end-offset)]
		put(b, &b.variable, run)
		offset += len(run)
	}
}
