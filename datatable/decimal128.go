package datatable

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/tablewire/tablewire/internal/digits"
)

// A Decimal128 is a BIG_DECIMAL cell of up to 38 digits. Unlike a [Decimal], it
// is written and read without allocating. Its value is a 128-bit integer in
// two's complement, times 10^-Scale. The zero value is 0.
type Decimal128 struct {
	Hi    int64
	Lo    uint64
	Scale int16
}

const maxDigits64, maxDigits128 = 19, 38

// NewDecimal128 returns unscaled × 10^-scale. So 1999 and 2 give 19.99.
func NewDecimal128(unscaled int64, scale int16) Decimal128 {
	return Decimal128{unscaled >> 63, uint64(unscaled), scale}
}

// Int64 returns the digits without the point, and whether they fit.
func (d Decimal128) Int64() (unscaled int64, ok bool) { return int64(d.Lo), d.Hi == int64(d.Lo)>>63 }

// Decimal returns the same digits and scale.
func (d Decimal128) Decimal() Decimal {
	unscaled := big.NewInt(d.Hi)
	return Decimal{unscaled.Add(unscaled.Lsh(unscaled, 64), new(big.Int).SetUint64(d.Lo)), d.Scale}
}

// Decimal128 returns the same digits and scale, and whether they fit.
func (d Decimal) Decimal128() (_ Decimal128, ok bool) {
	if d.Unscaled == nil {
		return Decimal128{Scale: d.Scale}, true
	}
	if d.Unscaled.BitLen() > 127 {
		return Decimal128{}, false
	}
	var halves [2]uint64
	for i, word := range d.Unscaled.Bits() {
		halves[i*bits.UintSize/64] |= uint64(word) << (i * bits.UintSize % 64)
	}
	return uint128{halves[1], halves[0]}.signed(d.Unscaled.Sign() < 0, d.Scale), true
}

// String spells d as a database does, with no exponent unless that takes over 1,000 zeros.
func (d Decimal128) String() string {
	text, _ := d.AppendText(nil)
	return string(text)
}

// AppendText implements [encoding.TextAppender] with the form of String. It never fails.
func (d Decimal128) AppendText(dst []byte) ([]byte, error) {
	if d.Scale < 0 || d.Scale > maxPadding {
		return append(dst, d.Decimal().PlainString()...), nil
	}
	if d.Hi < 0 {
		dst = append(dst, '-')
	}
	size := d.magnitude()
	switch {
	case d.Scale == 0:
		return size.appendDigits(dst), nil
	case size.hi == 0 && d.Scale <= maxDigits64:
		return digits.AppendFixed(dst, size.lo, int(d.Scale)), nil
	}
	text := size.appendDigits(make([]byte, 0, 64))
	whole := len(text) - int(d.Scale)
	if whole > 0 {
		return append(append(append(dst, text[:whole]...), '.'), text[whole:]...), nil
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, text...), nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Decimal128) MarshalText() ([]byte, error) { return d.AppendText(nil) }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseDecimal128].
func (d *Decimal128) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal128(string(text))
	return err
}

// A uint128 is a decimal's digits without their sign.
type uint128 struct{ hi, lo uint64 }

func (d Decimal128) magnitude() uint128 {
	if d.Hi < 0 {
		return uint128{uint64(d.Hi), d.Lo}.negated()
	}
	return uint128{uint64(d.Hi), d.Lo}
}

func (u uint128) negated() uint128 {
	lo, borrow := bits.Sub64(0, u.lo, 0)
	return uint128{-u.hi - borrow, lo}
}

func (u uint128) signed(negative bool, scale int16) Decimal128 {
	if negative {
		u = u.negated()
	}
	return Decimal128{int64(u.hi), u.lo, scale}
}

func (u uint128) less(v uint128) bool { return u.hi < v.hi || u.hi == v.hi && u.lo < v.lo }

// withDigit returns 10u + digit.
func (u uint128) withDigit(digit uint64) uint128 {
	hi, lo := bits.Mul64(u.lo, 10)
	lo, carry := bits.Add64(lo, digit, 0)
	return uint128{u.hi*10 + hi + carry, lo}
}

// appendDigits needs u to be at most 2^127.
func (u uint128) appendDigits(dst []byte) []byte {
	if u.hi == 0 {
		return digits.Append(dst, u.lo)
	}
	high, low := bits.Div64(u.hi, u.lo, 1e19)
	return digits.AppendPadded(digits.Append(dst, high), low, maxDigits64)
}

// powersOfTen goes up to 10^38.
var powersOfTen = func() (powers [maxDigits128 + 1]uint128) {
	powers[0].lo = 1
	for i := range maxDigits128 {
		powers[i+1] = powers[i].withDigit(0)
	}
	return powers
}()

// These are the scale and the digits.
const maxSize64, maxSize128 = 2 + 8, 2 + 16

// encode writes what [Decimal.appendTo] would, and returns its length. It may overwrite all of out.
func (d Decimal128) encode(out *[maxSize128]byte) int {
	if unscaled, small := d.Int64(); small {
		return encodeDecimal64((*[maxSize64]byte)(out[:]), unscaled, d.Scale)
	}
	binary.BigEndian.PutUint16(out[:], uint16(d.Scale))
	sign := uint64(d.Hi >> 63)
	n := uint(bits.Len64(uint64(d.Hi)^sign))/8 + 1 // of the high half
	binary.BigEndian.PutUint64(out[2:], uint64(d.Hi)<<((64-8*n)%64))
	binary.BigEndian.PutUint64(out[2+n:], d.Lo)
	return int(2 + n + 8)
}

func encodeDecimal64(out *[maxSize64]byte, unscaled int64, scale int16) int {
	spared := uint(bits.LeadingZeros64(uint64(unscaled^unscaled<<1)|1)) &^ 7 // bits that only repeat the sign
	binary.BigEndian.PutUint16(out[:], uint16(scale))
	binary.BigEndian.PutUint64(out[2:], uint64(unscaled)<<(spared%64))
	return maxSize64 - int(spared/8)
}

// decodeDecimal128 reads a value of size bytes at the start of data, which has at least maxSize128.
func decodeDecimal128(data *[maxSize128]byte, size int) Decimal128 {
	scale, first := int16(binary.BigEndian.Uint16(data[:])), int64(binary.BigEndian.Uint64(data[2:]))
	if size <= 2+8 {
		return NewDecimal128(first>>(uint(80-8*size)%64), scale)
	}
	return Decimal128{first >> (uint(144-8*size) % 64), binary.BigEndian.Uint64(data[size-8:]), scale}
}

func getDecimal128(v *valueReader, slot uint64, _ Decimal128) Decimal128 {
	offset, n := v.follow(slot)
	if data := v.near(offset, maxSize128); data != nil {
		return decodeDecimal128((*[maxSize128]byte)(data), n)
	}
	var data [maxSize128]byte
	v.copyTo(data[:n], offset)
	return decodeDecimal128(&data, n)
}

func holdsDecimal128(_ *valueReader, slot uint64) bool { return uint32(slot) <= maxSize128 }

func getUint64(v *valueReader, slot uint64, _ uint64) uint64 {
	return getDecimal128(v, slot, Decimal128{}).Lo
}

func holdsUint64(v *valueReader, slot uint64) bool {
	if !holdsDecimal128(v, slot) {
		return false
	}
	d := getDecimal128(v, slot, Decimal128{})
	return d.Hi == 0 && d.Scale == 0
}
