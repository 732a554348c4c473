package pinot

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tablewire/tablewire/datatable"
)

// The values of Thrift's ExpressionType.
const (
	literalType = iota
	identifierType
	functionType
	expressionTypes
)

// maxDecimalBytes is also the most that a table's cell holds.
const maxDecimalBytes = 64 << 10

func (r *reader) expressions() []Expression { return list(r, thrift.STRUCT, r.expression) }

func (r *reader) expression() Expression {
	var kind int32
	var byKind [expressionTypes]Expression
	for field := range r.fields("Expression", 1) {
		switch field {
		case 1:
			kind = r.i32()
		case 2:
			byKind[functionType] = r.function()
		case 3:
			byKind[literalType] = r.literal()
		case 4:
			byKind[identifierType] = r.identifier()
		}
	}
	if kind < 0 || kind >= expressionTypes || byKind[kind] == nil {
		r.failf("an Expression of type %d holds no such value", kind)
		return nil
	}
	return byKind[kind]
}

func (r *reader) identifier() (name Identifier) {
	for field := range r.fields("Identifier", 1) {
		if field == 1 {
			name = Identifier(r.string())
		}
	}
	return name
}

func (r *reader) function() (function Function) {
	for field := range r.fields("Function", 1) {
		switch field {
		case 1:
			function.Name = r.string()
		case 2:
			function.Operands = r.expressions()
		}
	}
	return function
}

func (r *reader) literal() (value Expression) {
	for field := range r.fields("Literal") {
		if value != nil {
			r.failf("the union has more than one value")
		}
		value = r.literalValue(field)
	}
	return value
}

func (r *reader) literalValue(field int16) Expression {
	switch field {
	case 1:
		return literalOf(r.bool())
	case 2:
		return literalOf(int32(r.i8()))
	case 3:
		return literalOf(int32(r.i16()))
	case 4:
		return literalOf(r.i32())
	case 5:
		return literalOf(r.i64())
	case 6:
		return literalOf(r.double())
	case 7:
		return literalOf(r.string())
	case 8:
		return literalOf(r.binary())
	case 9:
		r.bool()
		return Null{}
	case 10:
		return literalOf(r.decimal())
	case 11:
		return literalOf(r.float())
	case 12:
		return literalOf(r.i32s())
	case 13:
		return literalOf(list(r, thrift.I64, r.i64))
	case 14:
		return literalOf(list(r, thrift.I32, r.float))
	case 15:
		return literalOf(list(r, thrift.DOUBLE, r.double))
	case 16:
		return literalOf(r.strings())
	default:
		r.failf("unknown kind of literal")
		return nil
	}
}

func literalOf[T Value](value T) Expression { return Literal[T]{value} }

func (r *reader) float() float32 { return math.Float32frombits(uint32(r.i32())) }

// decimal reads an i16 scale, then the digits in big-endian two's complement.
func (r *reader) decimal() datatable.Decimal {
	data := r.binary()
	if len(data) < 3 || len(data) > maxDecimalBytes {
		r.failf("a decimal takes 3 to %d bytes, not %d", maxDecimalBytes, len(data))
		return datatable.Decimal{}
	}
	digits := data[2:]
	unscaled := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return datatable.Decimal{Unscaled: unscaled, Scale: int16(binary.BigEndian.Uint16(data))}
}
