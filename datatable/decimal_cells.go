package datatable

import (
	"fmt"
	"math"
	"math/big"
)

// A decimalRule is the quick test of a value for a column. One that fails it may still fit.
// The zero value, for a column of another type, admits nothing.
type decimalRule struct {
	least     int64  // of the digits that fit in 64 bits
	span      uint64 // how many of those there are, from least on
	scale     int16
	scaleMask int16 // zero if any scale will do
}

func decimalRuleOf(c Column) decimalRule {
	switch l := c.Logical; {
	case l.Kind == KindDecimal:
		most := int64(powersOfTen[min(l.Precision, maxDigits64-1)].lo) - 1
		return decimalRule{-most, uint64(2*most + 1), l.Scale, -1}
	case l.Kind == KindUint64:
		return decimalRule{0, 1 << 63, 0, -1}
	case c.Type == TypeBigDecimal:
		return decimalRule{least: math.MinInt64, span: math.MaxUint64}
	default:
		return decimalRule{}
	}
}

func (r *decimalRule) admits(unscaled int64, scale int16) bool {
	return uint64(unscaled-r.least) < r.span && scale&r.scaleMask == r.scale
}

// holds reports whether d is a value of l as it is.
func (l Logical) holds(d Decimal128) bool {
	switch l.Kind {
	case KindDecimal:
		return d.Scale == l.Scale && d.magnitude().less(powersOfTen[min(l.Precision, maxDigits128)])
	case KindUint64:
		return d.Scale == 0 && d.Hi == 0
	default:
		return true
	}
}

// Decimal sets a BIG_DECIMAL cell. If the column's logical type has a precision
// and a scale, v is brought to that scale, and it is an error if a digit would be lost.
func (b *Builder) Decimal(v Decimal) {
	if v.Unscaled != nil && v.Unscaled.IsInt64() {
		b.Decimal128(NewDecimal128(v.Unscaled.Int64(), v.Scale))
	} else if small, ok := v.Decimal128(); ok {
		b.Decimal128(small)
	} else if b.wants(TypeBigDecimal) {
		b.setDecimal(v)
	}
}

// Decimal128 is like [Builder.Decimal]. It allocates only to change v's scale.
func (b *Builder) Decimal128(v Decimal128) {
	unscaled, small := v.Int64()
	spare := b.variable.BorrowSpare()
	if !small || len(spare) < maxSize64 || !b.rule().decimal.admits(unscaled, v.Scale) {
		b.setDecimal128(v)
		return
	}
	n := encodeDecimal64((*[maxSize64]byte)(spare), unscaled, v.Scale)
	b.storeRef(n)
	b.variable.Advance(n)
}

func (b *Builder) setDecimal128(v Decimal128) {
	if !b.wants(TypeBigDecimal) {
		return
	}
	if !b.schema[b.rule().column].Logical.holds(v) {
		b.setDecimal(v.Decimal())
		return
	}
	if spare := b.variable.BorrowSpare(); len(spare) >= maxSize128 {
		n := v.encode((*[maxSize128]byte)(spare))
		b.storeRef(n)
		b.variable.Advance(n)
		return
	}
	var encoded [maxSize128]byte
	b.setBytes(TypeBigDecimal, encoded[:v.encode(&encoded)])
}

// Uint64 sets a cell whose logical type is uint64, or any BIG_DECIMAL cell.
func (b *Builder) Uint64(v uint64) { b.Decimal128(Decimal128{Lo: v}) }

// setDecimal is the way for any value, however large.
func (b *Builder) setDecimal(v Decimal) {
	if !b.stageDecimal(b.at, v) {
		return
	}
	if l := b.schema[b.rule().column].Logical; l.Kind != 0 {
		fitted, ok := v.fittedTo(l)
		if !ok {
			b.failCell(b.at, fmt.Errorf("%.100s does not fit %v", v, l))
			return
		}
		b.staging = fitted.appendTo(b.staging[:0])
	}
	b.setBytes(TypeBigDecimal, b.staging)
}

// fittedTo returns d at the scale of l, and whether l holds it exactly.
func (d Decimal) fittedTo(l Logical) (_ Decimal, ok bool) {
	digits, shift := d.unscaled(), int(l.Scale)-int(d.Scale)
	switch {
	case digits.Sign() == 0:
	case shift > maxPrecision || float64(-shift) > float64(digits.BitLen())*math.Log10(2): // before a large power is worked out
		return d, false
	case shift > 0:
		digits = new(big.Int).Mul(digits, powerOfTen(shift))
	case shift < 0:
		var rest *big.Int
		digits, rest = new(big.Int).QuoRem(digits, powerOfTen(-shift), new(big.Int))
		if rest.Sign() != 0 {
			return d, false
		}
	}
	if l.Kind == KindUint64 {
		return Decimal{digits, 0}, digits.IsUint64()
	}
	return Decimal{digits, l.Scale}, digits.CmpAbs(powerOfTen(int(l.Precision))) < 0
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// stageDecimal encodes v in b.staging, or fails the cell at the given offset.
func (b *Builder) stageDecimal(offset int, v Decimal) bool {
	if small, ok := v.Decimal128(); ok {
		b.staging = resize(b.staging, maxSize128)
		b.staging = b.staging[:small.encode((*[maxSize128]byte)(b.staging))]
		return true
	}
	if size := weighDecimal(v); size > maxDecimalSize {
		b.failCell(offset, fmt.Errorf("a decimal of %d bytes is over the limit of %d", size, maxDecimalSize))
		return false
	}
	b.staging = v.appendTo(b.staging[:0])
	return true
}
