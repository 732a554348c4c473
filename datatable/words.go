package datatable

import "encoding/binary"

// Most text is short and ASCII. A few overlapping words then check it, copy it and
// hash it, with no call and no loop whose length the processor could mispredict.

const (
	maxThreeWords = 24
	maxEightWords = 64
	highBits      = 0x8080808080808080
)

// twoHalves and threeBytes return the bytes of a string of 4 to 7, and of 1 to 3, in little-endian order.
func twoHalves(s string) uint64 {
	last := uint(len(s) - 4)
	return halfWordAt(s, 0) | halfWordAt(s, last)<<(8*last%64)
}

func threeBytes(s string) uint64 {
	n := uint(len(s))
	return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)%64) | uint64(s[n-1])<<(8*(n-1)%64)
}

// threeWords covers a string of 8 to 24 bytes.
func threeWords(s string) key {
	last := uint(len(s) - 8)
	return key{wordAt(s, 0), wordAt(s, last/2), wordAt(s, last)}
}

// A shortEntry has room for a length and 64 bytes, and for a word at any offset under 64.
type shortEntry [4 + maxEightWords + 16]byte

// copyWord copies the word at the given offset of s to its place, and returns it.
func (e *shortEntry) copyWord(s string, at uint) uint64 {
	word := wordAt(s, at)
	binary.LittleEndian.PutUint64(e[4+at%maxEightWords:], word)
	return word
}

// set stores a string of 1 to 64 bytes, and reports whether it is ASCII. It may overwrite all of e.
func (e *shortEntry) set(s string) (ascii bool) {
	var all uint64
	switch n := uint(len(s)); {
	case n > maxThreeWords:
		last := n - 8
		all = e.copyWord(s, 0) | e.copyWord(s, 8) | e.copyWord(s, 16) | e.copyWord(s, min(24, last)) |
			e.copyWord(s, min(32, last)) | e.copyWord(s, last-16) | e.copyWord(s, last-8) | e.copyWord(s, last)
	case n >= 8:
		all = e.copyWord(s, 0) | e.copyWord(s, (n-8)/2) | e.copyWord(s, n-8)
	case n >= 4:
		all = twoHalves(s)
		binary.LittleEndian.PutUint64(e[4:], all)
	default:
		all = threeBytes(s)
		binary.LittleEndian.PutUint64(e[4:], all)
	}
	binary.BigEndian.PutUint32(e[:], uint32(len(s)))
	return all&highBits == 0
}
