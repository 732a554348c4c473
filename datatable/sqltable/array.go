package sqltable

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

// arraySetters set a cell from a list, or from an array as PostgreSQL prints it,
// such as {1,2} or {a,"b c"}. Their errors say what the cell cannot hold.
var arraySetters = map[datatable.Type]func(*datatable.Builder, any) error{
	datatable.TypeIntArray:        arraySetter((*datatable.Builder).IntArray, asInt32, parseInt),
	datatable.TypeLongArray:       arraySetter((*datatable.Builder).LongArray, asInteger, parseLong),
	datatable.TypeFloatArray:      arraySetter((*datatable.Builder).FloatArray, asFloat32, parseFloat),
	datatable.TypeDoubleArray:     arraySetter((*datatable.Builder).DoubleArray, asReal, parseDouble),
	datatable.TypeBooleanArray:    arraySetter((*datatable.Builder).BoolArray, asBoolean, strconv.ParseBool),
	datatable.TypeStringArray:     arraySetter((*datatable.Builder).StringArray, asString, parseString),
	datatable.TypeBytesArray:      arraySetter((*datatable.Builder).BytesArray, asBytes, parseBytes),
	datatable.TypeUUIDArray:       arraySetter((*datatable.Builder).UUIDArray, asUUID, datatable.ParseUUID),
	datatable.TypeBigDecimalArray: arraySetter((*datatable.Builder).DecimalArray, asDecimal, datatable.ParseDecimal),
}

func isArray(t datatable.Type) bool { return t >= datatable.TypeIntArray }

var (
	errNotArray    = errors.New("text that is not an array")
	errNullElement = errors.New("an array with a null element")
	errDimensions  = errors.New("an array of several dimensions")
	errBounds      = errors.New("an array whose first index is not 1")
)

func arraySetter[T any](set func(*datatable.Builder, []T), as func(any) (T, bool), parse func(string) (T, error)) func(*datatable.Builder, any) error {
	return func(b *datatable.Builder, value any) (err error) {
		var elements []T
		if values, ok := value.(list); ok {
			elements, err = takeList(values, as)
		} else {
			elements, err = parseArray(spell(value), parse)
		}
		if err == nil {
			set(b, elements)
		}
		return err
	}
}

func takeList[T any](values list, as func(any) (T, bool)) ([]T, error) {
	elements := make([]T, len(values))
	for i, value := range values {
		if value == nil {
			return nil, errNullElement
		}
		element, ok := as(value)
		if !ok {
			return nil, fmt.Errorf("an array with %s", sketch(value))
		}
		elements[i] = element
	}
	return elements, nil
}

func parseArray[T any](literal string, parse func(string) (T, error)) ([]T, error) {
	texts, err := splitArray(literal)
	if err != nil {
		return nil, err
	}
	elements := make([]T, len(texts))
	for i, text := range texts {
		elements[i], err = parse(text)
		if err != nil {
			return nil, fmt.Errorf("an array with %s", sketch(text))
		}
	}
	return elements, nil
}

func splitArray(literal string) ([]string, error) {
	switch {
	case literal == "{}":
		return nil, nil
	case strings.HasPrefix(literal, "{{"):
		return nil, errDimensions
	case strings.HasPrefix(literal, "[") && strings.Contains(literal, "]={"):
		return nil, errBounds
	case !strings.HasPrefix(literal, "{"):
		return nil, errNotArray
	}
	var elements []string
	for rest := literal; rest != "}" || elements == nil; {
		if elements != nil && !strings.HasPrefix(rest, ",") {
			return nil, errNotArray
		}
		element, after, err := cutElement(rest[1:])
		if err != nil {
			return nil, err
		}
		elements, rest = append(elements, element), after
	}
	return elements, nil
}

// cutElement takes one element, bare or quoted, off the front of s.
func cutElement(s string) (element, rest string, err error) {
	if !strings.HasPrefix(s, `"`) {
		end := strings.IndexAny(s, `,{}"\`)
		if end <= 0 {
			return "", "", errNotArray
		}
		if s[:end] == "NULL" {
			return "", "", errNullElement
		}
		return s[:end], s[end:], nil
	}
	var text strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return text.String(), s[i+1:], nil
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		text.WriteByte(s[i])
	}
	return "", "", errNotArray
}

func parseInt(s string) (int32, error) {
	v, err := strconv.ParseInt(s, 10, 32)
	return int32(v), err
}

func parseLong(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }

func parseFloat(s string) (float32, error) {
	v, err := strconv.ParseFloat(s, 32)
	return float32(v), err
}

func parseDouble(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

func parseString(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", strconv.ErrSyntax
	}
	return s, nil
}

// parseBytes reads the default bytea_output, which is hex.
func parseBytes(s string) ([]byte, error) {
	digits, ok := strings.CutPrefix(s, `\x`)
	if !ok {
		return nil, strconv.ErrSyntax
	}
	return hex.DecodeString(digits)
}
