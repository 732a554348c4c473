package datatable

import (
	"encoding/binary"
	"math/bits"
)

// slotBatch is how many slots are loaded at a time.
const slotBatch = 256

// A slotColumn says where one column's slots lie in a table.
type slotColumn struct {
	first, stride, size int
}

func (l *layout) slotsOf(column int) slotColumn {
	return slotColumn{l.fixed + l.offsets[column], l.width, l.schema[column].Type.slotSize()}
}

func (s slotColumn) at(c *cursor, row int) uint64 {
	if s.size == 4 {
		return uint64(c.uint32At(s.first + row*s.stride))
	}
	return c.uint64At(s.first + row*s.stride)
}

// run returns the bytes from row's slot to its segment's end, and how many of
// the column's slots, up to limit, lie wholly in them. That is none if the
// first one straddles segments.
func (s slotColumn) run(c *cursor, row, limit int) (data []byte, count int) {
	data = c.run(s.first + row*s.stride)
	if len(data) < s.size {
		return nil, 0
	}
	return data, min(limit, (len(data)-s.size)/s.stride+1)
}

// load fills dst with the slots from row on.
func (s slotColumn) load(c *cursor, dst []uint64, row int) {
	for len(dst) > 0 {
		data, n := s.run(c, row, len(dst))
		if n == 0 {
			dst[0], n = s.at(c, row), 1
		} else {
			gatherSlots(dst[:n], s.size, data, s.stride)
		}
		dst, row = dst[n:], row+n
	}
}

// splitRef takes apart a slot that points into the variable section.
func splitRef(slot uint64) (offset, n int) { return int(int32(slot >> 32)), int(int32(slot)) }

// putRef swaps the bytes itself. Where the compiler knows some to be zero, BigEndian would store them one by one.
func putRef(slot *[8]byte, offset, n int) {
	binary.LittleEndian.PutUint64(slot[:], bits.ReverseBytes64(uint64(offset)<<32|uint64(uint32(n))))
}
