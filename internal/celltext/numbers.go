package celltext

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/digits"
)

func appendInteger[T int32 | int64](dst []byte, v T) []byte {
	return digits.AppendInt(dst, int64(v))
}

func appendDecimal(dst []byte, d datatable.Decimal) []byte { return append(dst, d.String()...) }

// appendUUID agrees with [datatable.UUID.String], which allocates.
func appendUUID(dst []byte, u datatable.UUID) []byte {
	for _, group := range [][]byte{u[:4], u[4:6], u[6:8], u[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, u[10:])
}

// Many reals are amounts or readings with a few decimal places. A float32 keeps any 6 digits and a float64
// any 15, so a text that short which reads back as the same real is the shortest.
const (
	shortScale              = 1e4
	floatLimit, doubleLimit = 1e6, 1e15
)

func appendFloat(dst []byte, v float32) []byte {
	if n := math.RoundToEven(math.Abs(float64(v)) * shortScale); n < floatLimit && float32(math.Copysign(n, float64(v)))/shortScale == v {
		return appendShort(dst, math.Signbit(float64(v)), uint64(n))
	}
	return appendReal(dst, float64(v), 32)
}

func appendDouble(dst []byte, v float64) []byte {
	if n := math.RoundToEven(math.Abs(v) * shortScale); n < doubleLimit && n/shortScale == math.Abs(v) {
		return appendShort(dst, math.Signbit(v), uint64(n))
	}
	return appendReal(dst, v, 64)
}

func appendShort(dst []byte, negative bool, scaled uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	places := uint32(digits.Eight(scaled%shortScale) >> 32)
	dst = binary.LittleEndian.AppendUint32(append(digits.Append(dst, scaled/shortScale), '.'), places)
	return dst[:len(dst)-bits.LeadingZeros32((places^0x30303030)|1)/8] // without trailing zeros, but with one place
}

// appendReal appends the shortest text that gives a float of so many bits back.
func appendReal(dst []byte, v float64, width int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, width)
	case v == math.Trunc(v):
		// Without a point, many parsers read an integer, and -0 loses its sign.
		return append(strconv.AppendFloat(dst, v, 'f', -1, width), ".0"...)
	default:
		return strconv.AppendFloat(dst, v, 'f', -1, width)
	}
}
