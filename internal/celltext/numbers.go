package celltext

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tablewire/tablewire/internal/digits"
)

func appendInteger[T int32 | int64](dst []byte, v T) []byte {
	return digits.AppendInt(dst, int64(v))
}

func appendStringer[T fmt.Stringer](dst []byte, v T) []byte { return append(dst, v.String()...) }

func appendFloat(dst []byte, v float32) []byte { return AppendReal(dst, float64(v), 32) }

func appendDouble(dst []byte, v float64) []byte { return AppendReal(dst, v, 64) }

// AppendReal appends the shortest text that gives a float of so many bits back.
func AppendReal(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	case v == math.Trunc(v):
		// Without a point, many parsers read an integer, and -0 loses its sign.
		return append(strconv.AppendFloat(dst, v, 'f', -1, bits), ".0"...)
	default:
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
}
