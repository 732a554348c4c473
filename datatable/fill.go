package datatable

import "encoding/binary"

// These fill a column of the commonest types without the setters' checks per
// cell. Each sets the builder's next cell and those below it.

func fillNumbers[T number](b *Builder, values []T) {
	scatter(b.window[b.base+b.at:], b.width, values)
	b.stepDown(b.at, len(values))
}

func fillStrings(b *Builder, values []string) {
	// Strings lie anywhere in memory. A tight loop waits for many of them at once.
	var touched byte
	for _, v := range values {
		if v != "" {
			touched ^= v[0] ^ v[len(v)-1]
		}
	}
	b.dictionary.touched = touched

	cell := b.at
	for _, v := range values {
		id := b.intern(v, cell)
		if b.err != nil {
			return
		}
		binary.BigEndian.PutUint32(b.window[b.base+cell:], id)
		b.stepDown(cell, 1)
	}
}

func fillBytes(b *Builder, values [][]byte) {
	fillByPage(b, values, (*Builder).Bytes, func(slots []byte, stride int, spare []byte, offset int, values [][]byte) (count, used int) {
		for i, v := range values {
			if len(v) > len(spare)-used {
				return i, used
			}
			putRef((*[8]byte)(slots[i*stride:]), offset+used, len(v))
			used += copy(spare[used:], v)
		}
		return len(values), used
	})
}

func fillIntArrays(b *Builder, values [][]int32) {
	fillByPage(b, values, (*Builder).IntArray, func(slots []byte, stride int, spare []byte, offset int, values [][]int32) (count, used int) {
		for i, v := range values {
			if len(v) > (len(spare)-used)/4 {
				return i, used
			}
			putRef((*[8]byte)(slots[i*stride:]), offset+used, len(v))
			for _, x := range v {
				binary.BigEndian.PutUint32(spare[used:used+4:used+4], uint32(x))
				used += 4
			}
		}
		return len(values), used
	})
}

// A pageFiller writes as many values as fit in spare, which is at offset in the
// variable section, and their slots. It returns how many, and the bytes used.
type pageFiller[T any] func(slots []byte, stride int, spare []byte, offset int, values []T) (count, used int)

// fillByPage leaves each value that crosses a page's edge to its setter.
func fillByPage[T any](b *Builder, values []T, set func(*Builder, T), fill pageFiller[T]) {
	for cell := b.at; len(values) > 0 && b.err == nil; {
		count, used := fill(b.window[b.base+cell:], b.width, b.variable.BorrowSpare(), b.variable.Len(), values)
		b.variable.Advance(used)
		if count == 0 {
			set(b, values[0])
			count = 1
		}
		b.stepDown(cell, count)
		values = values[count:]
	}
}

func fillEach[T any](b *Builder, values []T, set func(*Builder, T)) {
	cell := b.at
	for _, v := range values {
		set(b, v)
		if b.err != nil {
			return
		}
		b.stepDown(cell, 1)
	}
}
