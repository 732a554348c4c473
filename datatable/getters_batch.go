package datatable

import (
	"encoding/binary"
	"time"
)

// These read a batch of the commonest cells without a call for each.

func getAllStrings(v *valueReader, slots []uint64, dst []string) {
	for i, slot := range slots {
		dst[i] = v.dictionary.string(uint32(slot))
	}
}

func getAllBorrowedStrings(v *valueReader, slots []uint64, dst []Borrowed) {
	entries, runs := v.dictionary.entries, v.dictionary.runs
	for i, slot := range slots {
		if e := entries[slot]; e.length != straddles {
			start := int(e.offset) + 4
			end := start + int(e.length)
			dst[i] = runs[e.run].data[start:end:end]
		} else {
			dst[i] = v.dictionary.borrow(uint32(slot))
		}
	}
}

// near returns the n bytes at offset if they are in the cursor's segment, and otherwise nil.
func (c *cursor) near(offset, n int) []byte {
	if start := offset - c.start; start >= 0 && n <= len(c.window)-start {
		return c.window[start : start+n : start+n]
	}
	return nil
}

func getAllBorrowedBytes(v *valueReader, slots []uint64, dst []Borrowed) {
	for i, slot := range slots {
		offset, n := v.follow(slot)
		data := v.near(offset, n)
		if data == nil {
			data = v.borrowAt(offset, n)
		}
		dst[i] = data
	}
}

var getIntArray = getNumbers[int32](4)

func getAllIntArrays(v *valueReader, slots []uint64, dst [][]int32) {
	for i, slot := range slots {
		offset, n := v.follow(slot)
		data := v.near(offset, 4*n)
		if data == nil || dst[i] == nil || n > cap(dst[i]) {
			dst[i] = getIntArray(v, slot, dst[i])
			continue
		}
		dst[i] = dst[i][:n]
		for j, out := 0, dst[i]; j < len(out); j++ {
			out[j] = int32(binary.BigEndian.Uint32(data[4*j : 4*j+4 : 4*j+4]))
		}
	}
}

func getAllDecimal128s(v *valueReader, slots []uint64, dst []Decimal128) {
	for i, slot := range slots {
		offset, n := v.follow(slot)
		if data := v.near(offset, maxSize128); data != nil {
			dst[i] = decodeDecimal128((*[maxSize128]byte)(data), n)
		} else {
			dst[i] = getDecimal128(v, slot, Decimal128{})
		}
	}
}

func getAllTimes(v *valueReader, slots []uint64, dst []time.Time) {
	for i, slot := range slots {
		dst[i] = getTime(v, slot, time.Time{})
	}
}

func getAllBools(_ *valueReader, slots []uint64, dst []bool) {
	for i, slot := range slots {
		dst[i] = slot == 1
	}
}
