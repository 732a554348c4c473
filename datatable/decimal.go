package datatable

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// maxDecimalDigits bounds ParseDecimal, whose cost is quadratic in the digits.
// It is above the 147,455 that PostgreSQL's numeric can hold.
const maxDecimalDigits = 150_000

// A Decimal is a BIG_DECIMAL cell, with the value Unscaled × 10^-Scale. Nothing
// is normalised: 1.0 and 1.00 differ. The zero value is 0. A table holds
// decimals of up to 64 KiB, which is over 150,000 digits.
type Decimal struct {
	// Unscaled holds the digits. Nil means zero.
	Unscaled *big.Int
	Scale    int16
}

// ParseDecimal reads a number such as "1.50" or "-1.23E+7" and keeps every
// digit. It accepts up to 150,000 digits.
func ParseDecimal(s string) (Decimal, error) {
	mantissa, exponent := s, int64(0)
	var err error
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		mantissa = s[:i]
		exponent, err = strconv.ParseInt(s[i+1:], 10, 32)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if digits := len(strings.TrimLeft(whole, "+-")) + len(fraction); digits > maxDecimalDigits {
		return Decimal{}, fmt.Errorf("datatable: decimal of %d digits, limit %d", digits, maxDecimalDigits)
	}
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	if err != nil || !ok || strings.ContainsAny(fraction, "+-") {
		return Decimal{}, fmt.Errorf("datatable: %.50q is not a decimal number", s)
	}
	scale := int64(len(fraction)) - exponent
	if scale < math.MinInt16 || scale > math.MaxInt16 {
		return Decimal{}, fmt.Errorf("datatable: decimal %.50q has scale %d, outside 16 bits", s, scale)
	}
	return Decimal{unscaled, int16(scale)}, nil
}

// ParseDecimal128 is like [ParseDecimal] for a number that fits a [Decimal128].
func ParseDecimal128(s string) (Decimal128, error) {
	if d, ok := parsePlainDecimal(s); ok {
		return d, nil
	}
	large, err := ParseDecimal(s)
	d, ok := large.Decimal128()
	if err == nil && !ok {
		err = fmt.Errorf("datatable: decimal %.50q has more than %d digits", s, maxDigits128)
	}
	return d, err
}

// parsePlainDecimal reads the usual form, with no exponent, without allocating.
func parsePlainDecimal(s string) (_ Decimal128, ok bool) {
	unsigned, negative := strings.CutPrefix(s, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if whole == "" || len(strings.TrimPrefix(whole, "0"))+len(fraction) > maxDigits128 {
		return Decimal128{}, false
	}
	var digits uint128
	for _, part := range [...]string{whole, fraction} {
		for i := range len(part) {
			digit := part[i] - '0'
			if digit > 9 {
				return Decimal128{}, false
			}
			digits = digits.withDigit(uint64(digit))
		}
	}
	return digits.signed(negative, int16(len(fraction))), true
}

func (d Decimal) unscaled() *big.Int {
	if d.Unscaled == nil {
		return new(big.Int)
	}
	return d.Unscaled
}

// String returns the form of Java's BigDecimal.toString, which [ParseDecimal]
// reads back with the same digits and scale.
func (d Decimal) String() string {
	sign := ""
	digits, negative := strings.CutPrefix(d.unscaled().String(), "-")
	if negative {
		sign = "-"
	}
	scale := int(d.Scale)
	exponent := len(digits) - 1 - scale
	switch {
	case scale == 0:
		return sign + digits
	case scale < 0 || exponent < -6:
		if len(digits) > 1 {
			digits = digits[:1] + "." + digits[1:]
		}
		return fmt.Sprintf("%s%sE%+d", sign, digits, exponent)
	case exponent >= 0:
		return sign + digits[:exponent+1] + "." + digits[exponent+1:]
	default:
		return sign + "0." + strings.Repeat("0", -exponent-1) + digits
	}
}

// maxPadding is the largest scale that PostgreSQL lets a column declare.
const maxPadding = 1000

// PlainString spells d as a database does, with no exponent, unless that takes over 1,000 zeros.
func (d Decimal) PlainString() string {
	digits, negative := strings.CutPrefix(d.unscaled().String(), "-")
	switch scale := int(d.Scale); {
	case max(-scale, scale-len(digits)) > maxPadding:
		return d.String()
	case scale > 0:
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	case digits != "0":
		digits += strings.Repeat("0", -scale)
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// MarshalText implements [encoding.TextMarshaler].
func (d Decimal) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseDecimal].
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}

const (
	// minDecimalSize is the scale and one byte of digits.
	minDecimalSize = 3
	// maxDecimalSize holds maxDecimalDigits. It keeps the time to print a table
	// in proportion to its size, since that of one number grows faster.
	maxDecimalSize = 64 << 10
)

// appendTo appends the scale, then the digits in the shortest two's complement.
func (d Decimal) appendTo(out []byte) []byte {
	out = binary.BigEndian.AppendUint16(out, uint16(d.Scale))
	magnitude := d.unscaled()
	negative := magnitude.Sign() < 0
	if negative {
		magnitude = new(big.Int).Not(magnitude)
	}
	start := len(out)
	out = append(out, make([]byte, magnitude.BitLen()/8+1)...)
	if digits := magnitude.FillBytes(out[start:]); negative {
		for i := range digits {
			digits[i] = ^digits[i]
		}
	}
	return out
}

func decodeDecimal(data []byte) Decimal {
	digits := data[2:]
	if len(digits) <= 8 {
		small := int64(int8(digits[0]))
		for _, digit := range digits[1:] {
			small = small<<8 | int64(digit)
		}
		return Decimal{big.NewInt(small), int16(binary.BigEndian.Uint16(data))}
	}
	unscaled := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(digits))))
	}
	return Decimal{unscaled, int16(binary.BigEndian.Uint16(data))}
}
