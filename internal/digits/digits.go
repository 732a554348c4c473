// Package digits spells integers eight digits at a time.
package digits

import (
	"encoding/binary"
	"math/bits"
)

const zeros = 0x3030303030303030

// fours has a byte for each digit of the numbers under 10^4, with the first digit lowest.
var fours = func() (table [1e4]uint32) {
	for n := range uint32(len(table)) {
		table[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return table
}()

// spread is the same for n under 10^8.
func spread(n uint64) uint64 {
	return uint64(fours[uint32(n)/1e4]) | uint64(fours[uint32(n)%1e4])<<32
}

// Eight returns the text of n, which is under 10^8, with leading zeros. The first digit is the lowest byte.
func Eight(n uint64) uint64 { return spread(n) | zeros }

// Append appends n in decimal.
func Append(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(Append(dst, n/1e8), Eight(n%1e8))
	}
	x := spread(n)
	leading := uint(bits.TrailingZeros64(x|1<<56)) / 8
	return binary.LittleEndian.AppendUint64(dst, (x|zeros)>>(8*leading))[:len(dst)+int(8-leading)]
}

// AppendInt appends n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return Append(append(dst, '-'), -uint64(n))
	}
	return Append(dst, uint64(n))
}

// AppendPadded appends n, which has at most width digits, with leading zeros.
func AppendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		return binary.LittleEndian.AppendUint64(AppendPadded(dst, n/1e8, width-8), Eight(n%1e8))
	}
	return binary.LittleEndian.AppendUint64(dst, Eight(n)>>(8*uint(8-width)))[:len(dst)+width]
}

// AppendFixed appends n × 10^-places, with a point and all those places. They are from 1 to 19.
func AppendFixed(dst []byte, n uint64, places int) []byte {
	if n < 1e8 && places < 8 { // which needs no division by a variable
		x := spread(n)
		whole := uint(8 - places)
		leading := min(uint(bits.TrailingZeros64(x))/8, whole-1)
		dst = binary.LittleEndian.AppendUint64(dst, (x|zeros)>>(8*leading%64))[:len(dst)+int(whole-leading)]
		return binary.LittleEndian.AppendUint64(dst, (x|zeros)>>(8*whole%64)<<8|'.')[:len(dst)+1+places]
	}
	power := uint64(1)
	for range places {
		power *= 10
	}
	return AppendPadded(append(Append(dst, n/power), '.'), n%power, places)
}
