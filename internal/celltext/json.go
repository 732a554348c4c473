package celltext

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

// JSON returns the format whose cells are those of [Column.AppendJSON].
func JSON(open, end, between string, labels []string) *Format {
	return &Format{
		Open: open, Close: end, Between: between, Labels: labels, Null: "null", Quoted: true, Escaped: `"\`,
		Escape:       func([]byte) Escaping { return Escaping{`"`, `"`, appendEscaped[[]byte]} },
		EscapeNested: func([]byte) Escaping { return Escaping{Spell: Verbatim} },
	}
}

// AppendJSON appends the cell in the given row as a JSON value.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	start := len(dst)
	var null bool
	switch c.class {
	case Text:
		var text datatable.Borrowed
		text, null = c.borrow(row)
		dst = AppendString(dst, text)
	case Word:
		dst, null = c.Append(append(dst, '"'), row)
		dst = append(dst, '"')
	case Real:
		dst, null = c.Append(dst, row)
		dst = quoteNonFinite(dst, start)
	default:
		dst, null = c.Append(dst, row)
	}
	if null {
		return append(dst[:start], "null"...)
	}
	return dst
}

// quoteNonFinite makes a string of the real at dst[start:] if it ends in a letter, since JSON has no such number.
func quoteNonFinite(dst []byte, start int) []byte {
	if len(dst) == start || dst[len(dst)-1] <= '9' {
		return dst
	}
	return append(slices.Insert(dst, start, '"'), '"')
}

// needsNoEscape holds the bytes that stand for themselves in a JSON string.
var needsNoEscape = func() (set [256]bool) {
	for c := ' '; c <= '~'; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

// AppendString appends a JSON string that is safe to show on a terminal. Bytes that are not UTF-8 become U+FFFD.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(appendEscaped(append(dst, '"'), s), '"')
}

func appendEscaped[S ~string | ~[]byte](dst []byte, s S) []byte {
	for {
		plain := 0
		for plain < len(s) && needsNoEscape[s[plain]] {
			plain++
		}
		dst, s = append(dst, s[:plain]...), s[plain:]
		if len(s) == 0 {
			return dst
		}
		r, size := utf8.DecodeRuneInString(string(s[:min(len(s), utf8.UTFMax)]))
		if r == '"' || r == '\\' {
			dst = append(dst, '\\')
		}
		dst, s = appendRune(dst, r), s[size:]
	}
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
	case r <= lastEscaped && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
		return fmt.Appendf(dst, `\u%04x`, r)
	default:
		return utf8.AppendRune(dst, r)
	}
}

const lastEscaped = '\u2069'

// AppendComma appends a comma, except before the first item of a list.
func AppendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func quoted[T any](spell func([]byte, T) []byte) func([]byte, T) []byte {
	return func(dst []byte, v T) []byte { return append(spell(append(dst, '"'), v), '"') }
}

func realElement[T float32 | float64](spell func([]byte, T) []byte) func([]byte, T) []byte {
	return func(dst []byte, v T) []byte { return quoteNonFinite(spell(dst, v), len(dst)) }
}

func array[E any](spell func([]byte, E) []byte) func([]byte, []E) []byte {
	return func(dst []byte, elements []E) []byte {
		dst = append(dst, '[')
		for i, element := range elements {
			dst = spell(AppendComma(dst, i), element)
		}
		return append(dst, ']')
	}
}

func appendMap(dst []byte, m datatable.Map) []byte {
	var compact bytes.Buffer
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(m)) {
		dst = append(AppendString(AppendComma(dst, i), key), ':')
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
	return append(hex.AppendEncode(append(dst, `,"bytes":"`...), object.Payload), `"}`...)
}
