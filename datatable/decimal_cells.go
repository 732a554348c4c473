package datatable

import (
	"fmt"
	"math"
	"math/big"
)

// A decimalRule is the quick test of a value for a column. One that fails it may still fit.
type decimalRule struct {
	limited bool
	signed  bool
	scale   int16
	limit   uint128 // which the digits stay under
}

func decimalRuleOf(l Logical) decimalRule {
	switch l.Kind {
	case KindDecimal:
		return decimalRule{true, true, l.Scale, powersOfTen[min(l.Precision, maxDigits128)]}
	case KindUint64:
		return decimalRule{limited: true, limit: uint128{hi: 1}}
	default:
		return decimalRule{}
	}
}

func (r *decimalRule) admits(v Decimal128) bool {
	return v.Scale == r.scale && (r.signed || v.Hi >= 0) && v.magnitude().less(r.limit)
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
	if !b.wants(TypeBigDecimal) {
		return
	}
	if rule := &b.rule().decimal; rule.limited && !rule.admits(v) {
		b.setDecimal(v.Decimal())
		return
	}
	if spare := b.variable.BorrowSpare(); len(spare) >= maxSize128 {
		n := v.encode((*[maxSize128]byte)(spare))
		b.setRef(TypeBigDecimal, n)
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
