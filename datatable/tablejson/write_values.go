package tablejson

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendInteger[T int32 | int64](dst []byte, v T) []byte {
	return strconv.AppendInt(dst, int64(v), 10)
}

func appendBool(dst []byte, v bool) []byte { return strconv.AppendBool(dst, v) }

func appendFloat(dst []byte, v float32) []byte { return appendReal(dst, float64(v), 32) }

func appendDouble(dst []byte, v float64) []byte { return appendReal(dst, v, 64) }

func appendReal(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	case v == math.Trunc(v):
		// Without a point, many parsers read an integer, and -0 loses its sign.
		return append(strconv.AppendFloat(dst, v, 'f', -1, bits), ".0"...)
	default:
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
}

func appendHex(dst, data []byte) []byte {
	return append(hex.AppendEncode(append(dst, '"'), data), '"')
}

func appendText[T fmt.Stringer](dst []byte, v T) []byte { return appendString(dst, v.String()) }

func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		if r == '"' || r == '\\' {
			dst = append(dst, '\\')
		}
		dst = appendRune(dst, r)
	}
	return append(dst, '"')
}

// appendRune escapes what a terminal would obey rather than show.
func appendRune(dst []byte, r rune) []byte {
	switch {
	case ' ' <= r && r <= '~':
		return append(dst, byte(r))
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r == '\t':
		return append(dst, `\t`...)
	case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
		return fmt.Appendf(dst, `\u%04x`, r)
	default:
		return utf8.AppendRune(dst, r)
	}
}

func appendMap(dst []byte, m datatable.Map) []byte {
	var compact bytes.Buffer
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(m)) {
		dst = append(appendString(appendComma(dst, i), key), ':')
		compact.Reset()
		_ = json.Compact(&compact, m[key]) // Decode has checked it
		// Compact JSON can hold a character that needs escaping only inside a string.
		for _, r := range compact.String() {
			dst = appendRune(dst, r)
		}
	}
	return append(dst, '}')
}

func appendObject(dst []byte, object datatable.Object) []byte {
	dst = appendInteger(append(dst, `{"type":`...), object.Tag)
	return append(appendHex(append(dst, `,"bytes":`...), object.Payload), '}')
}
