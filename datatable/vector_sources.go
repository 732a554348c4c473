package datatable

import "fmt"

// A vectorSource is the values behind a Vector.
type vectorSource interface {
	length() int
	fits(column Column) bool
	// weigh estimates the bytes that the values from start up to end take outside their slots.
	weigh(start, end int) int
	// fill sets the builder's next cell and those below it to the values from start up to end.
	fill(b *Builder, start, end int)
}

// A laneSource is a vectorSource that may hold numbers, which are filled several columns at once.
type laneSource interface {
	lane(offset int) (_ lane, ok bool)
}

type plainSource[T any] struct {
	binding *binding[T]
	values  []T
}

func (s *plainSource[T]) length() int { return len(s.values) }

func (s *plainSource[T]) fits(column Column) bool { return s.binding.fits(column) }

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

func (s *plainSource[T]) lane(offset int) (l lane, ok bool) {
	if s.binding.lane == nil {
		return l, false
	}
	return s.binding.lane(s.values, offset), true
}

type nullSource int

func (s nullSource) length() int      { return int(s) }
func (nullSource) fits(Column) bool   { return true }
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

// minSharedEntries is the size from which a remap for each column costs more than finding a shared one.
const minSharedEntries = 256

// firstUser returns the first cell of this AppendColumns call whose vector has these very entries.
func (b *Builder) firstUser(entries []string, cell int) int {
	if len(entries) < minSharedEntries {
		return cell
	}
	if first, ok := b.firstUsers[&entries[0]]; ok {
		return first
	}
	if b.firstUsers == nil {
		b.firstUsers = make(map[*string]int)
	}
	b.firstUsers[&entries[0]] = cell
	return cell
}

func (s *dictionarySource) length() int { return len(s.ids) }

func (s *dictionarySource) fits(column Column) bool { return fits(TypeString, column.Type) }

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
	known, epoch := b.remapOf(b.firstUser(s.entries, cell), len(s.entries)), b.dictionary.epoch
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
