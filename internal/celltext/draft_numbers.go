package celltext

import (
	"encoding/binary"
	"math/bits"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/digits"
)

// The drafters here keep calls out of the commonest case, which is a number of up to eight digits.

// leadingZeros counts those in the text of eight digits, up to most.
func leadingZeros(text uint64, most uint) uint {
	return min(uint(bits.TrailingZeros64(text^'0'*eachByte))/8, most)
}

func draftIntegers[T int32 | int64](drafts []draft, values []T, _ *draftStyle) {
	for i, v := range values {
		d := &drafts[i]
		if uint64(v) >= 1e8 {
			d.setLength(len(digits.AppendInt(d[:0], int64(v))))
			continue
		}
		text := digits.Eight(uint64(v))
		zeros := leadingZeros(text, 7)
		binary.LittleEndian.PutUint64(d[:], text>>(8*zeros%64))
		d.setLength(int(8 - zeros))
	}
}

func appendDecimal128(dst []byte, d datatable.Decimal128) []byte {
	dst, _ = d.AppendText(dst) // it never fails
	return dst
}

var draftAnyDecimals = draftEach(Word, appendDecimal128)

func draftDecimals(drafts []draft, values []datatable.Decimal128, style *draftStyle) {
	quotes := style.quotes % 2
	for i := range values {
		d, v := &drafts[i], &values[i]
		whole := uint(8 - int(v.Scale))
		if v.Hi != 0 || v.Lo >= 1e8 || v.Scale < 1 || v.Scale > 7 {
			draftAnyDecimals(drafts[i:], values[i:i+1], style)
			continue
		}
		text := digits.Eight(v.Lo)
		zeros := leadingZeros(text, whole-1)
		binary.LittleEndian.PutUint64(d[quotes:], text>>(8*zeros%64))
		binary.LittleEndian.PutUint64(d[(quotes+whole-zeros)%16:], text>>(8*whole%64)<<8|'.')
		d.enclose(int(9-zeros), quotes)
	}
}
