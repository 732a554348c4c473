package datatable

import (
	"math"
	"time"
)

// A valueReader follows slots that Decode has checked.
type valueReader struct {
	cursor
	variable   int
	dictionary *dictionaryView
	unit       time.Duration // of a column that counts time
}

func (l *layout) valuesOf(column int) valueReader {
	return valueReader{cursor{buf: l.buf}, l.variable, &l.dictionary, clockOf(l.schema[column]).unit}
}

// follow returns the offset in the table that a slot points to, and its n.
func (v *valueReader) follow(slot uint64) (offset, n int) {
	offset, n = splitRef(slot)
	return v.variable + offset, n
}

func getInt(_ *valueReader, slot uint64, _ int32) int32 { return int32(slot) }

// getNarrow reads an integer that is narrower than its slot.
func getNarrow[T narrow](_ *valueReader, slot uint64, _ T) T { return T(slot) }

func getLong(_ *valueReader, slot uint64, _ int64) int64 { return int64(slot) }

func getFloat(_ *valueReader, slot uint64, _ float32) float32 {
	return math.Float32frombits(uint32(slot))
}

func getDouble(_ *valueReader, slot uint64, _ float64) float64 { return math.Float64frombits(slot) }

// getBool takes only 1 as true, as Java does.
func getBool(_ *valueReader, slot uint64, _ bool) bool { return slot == 1 }

func getString(v *valueReader, slot uint64, _ string) string {
	return v.dictionary.string(uint32(slot))
}

func getBorrowedString(v *valueReader, slot uint64, _ Borrowed) Borrowed {
	return v.dictionary.borrow(uint32(slot))
}

func getBorrowedBytes(v *valueReader, slot uint64, _ Borrowed) Borrowed {
	return v.borrowAt(v.follow(slot))
}

func getBytes(v *valueReader, slot uint64, reuse []byte) []byte {
	offset, n := v.follow(slot)
	return v.cloneAt(reuse, offset, n)
}

func getUUID(v *valueReader, slot uint64, _ UUID) UUID { return UUID(v.borrowAt(v.follow(slot))) }

func getDecimal(v *valueReader, slot uint64, _ Decimal) Decimal {
	return decodeDecimal(v.borrowAt(v.follow(slot)))
}

func getObject(v *valueReader, slot uint64, _ Object) Object {
	offset, n := v.follow(slot)
	return Object{int32(v.uint32At(offset)), v.cloneAt(nil, offset+4, n)}
}

func getMap(v *valueReader, slot uint64, _ Map) Map {
	offset, n := v.follow(slot)
	p := parser{cursor: v.cursor, at: offset, end: offset + n}
	count := p.count(8)
	m := make(Map, count)
	for range count {
		key := p.string()
		m[key] = append([]byte(nil), p.borrowString()...)
	}
	return m
}

// getNumbers returns the getter of an array of numbers.
func getNumbers[T number](size int) func(*valueReader, uint64, []T) []T {
	return func(v *valueReader, slot uint64, reuse []T) []T {
		offset, n := v.follow(slot)
		out := resize(reuse, n)
		for rest := out; len(rest) > 0; {
			data := v.run(offset)
			if len(data) < size {
				data = v.borrowAt(offset, size)
			}
			count := len(rest)
			if len(data) < count*size {
				count = len(data) / size
			}
			gather(rest[:count], data, size)
			rest, offset = rest[count:], offset+count*size
		}
		return out
	}
}

// getSlots returns the getter of an array whose elements are stored like slots.
func getSlots[T any](size int, get func(*valueReader, uint64, T) T) func(*valueReader, uint64, []T) []T {
	return func(v *valueReader, slot uint64, reuse []T) []T {
		offset, n := v.follow(slot)
		elements := slotColumn{offset, size, size}
		out := resize(reuse, n)
		for i := range out {
			out[i] = get(v, elements.at(&v.cursor, i), out[i])
		}
		return out
	}
}

// getElements returns the getter of an array whose elements each have a length.
func getElements[T any](get func(*valueReader, uint64, T) T) func(*valueReader, uint64, []T) []T {
	return func(v *valueReader, slot uint64, reuse []T) []T {
		offset, n := splitRef(slot)
		out := resize(reuse, n)
		for i := range out {
			length := v.uint32At(v.variable + offset)
			out[i] = get(v, uint64(offset+4)<<32|uint64(length), out[i])
			offset += 4 + int(length)
		}
		return out
	}
}
