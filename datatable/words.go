package datatable

import "encoding/binary"

// Most text is short and ASCII. A few overlapping words then check it, copy it and
// hash it, with no call and no loop whose length the processor could mispredict.

const (
	maxThreeWords = 24
	maxEightWords = 64
	highBits      = 0x8080808080808080
)

func wordAt(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

func halfWordAt(s string) uint64 { return uint64(binary.LittleEndian.Uint32([]byte(s[:4]))) }

// tinyWord returns the bytes of a string of 1 to 7, in little-endian order.
func tinyWord(s string) uint64 {
	n := uint(len(s))
	if n >= 4 {
		return halfWordAt(s) | halfWordAt(s[n-4:])<<(8*(n-4)%64)
	}
	return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)%64) | uint64(s[n-1])<<(8*(n-1)%64)
}

// threeWords covers a string of 8 to 24 bytes.
func threeWords(s string) key {
	last := uint(len(s) - 8)
	return key{wordAt(s), wordAt(s[last/2:]), wordAt(s[last:])}
}

// copyShort copies a string of 1 to 64 bytes, and reports whether it is ASCII. It may overwrite all of out.
func copyShort(out *[maxEightWords]byte, s string) (ascii bool) {
	le := binary.LittleEndian
	switch n := uint(len(s)); {
	case n < 8:
		word := tinyWord(s)
		le.PutUint64(out[:], word)
		return word&highBits == 0
	case n <= maxThreeWords:
		k, last := threeWords(s), n-8
		le.PutUint64(out[:], k.first)
		le.PutUint64(out[last/2:], k.middle)
		le.PutUint64(out[last:], k.last)
		return (k.first|k.middle|k.last)&highBits == 0
	default:
		last := min(n, maxEightWords) - 16
		third := min(32, last)
		return (copyPair(out[:16], s[:16])|copyPair(out[min(16, last):], s[min(16, last):])|
			copyPair(out[third:], s[third:])|copyPair(out[last:], s[last:]))&highBits == 0
	}
}

// copyPair copies two words, and returns their bits together.
func copyPair(out []byte, s string) uint64 {
	copy(out[:16], s[:16])
	return wordAt(s) | wordAt(s[8:16])
}
