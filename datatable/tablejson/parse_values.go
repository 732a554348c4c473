package tablejson

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

func parseInt(n node) (int32, error) {
	v, err := parseInteger(n, 32)
	return int32(v), err
}

func parseLong(n node) (int64, error) { return parseInteger(n, 64) }

// parseInteger also takes 7.0, which is how a data frame saves integers among nulls.
func parseInteger(n node, bits int) (int64, error) {
	whole, fraction, _ := bytes.Cut(n.text(), []byte("."))
	if !n.isNumber() || bytes.ContainsAny(whole, "eE") || len(bytes.TrimLeft(fraction, "0")) > 0 {
		return 0, n.mismatch("an integer")
	}
	v, err := strconv.ParseInt(string(whole), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%.40s is out of range for a %d-bit integer", n.text(), bits)
	}
	return v, nil
}

func parseFloat(n node) (float32, error) {
	v, err := parseReal(n, 32)
	return float32(v), err
}

func parseDouble(n node) (float64, error) { return parseReal(n, 64) }

func parseReal(n node, bits int) (float64, error) {
	if !n.isNumber() {
		switch name, _ := parseString(n); name {
		case "NaN":
			return math.NaN(), nil
		case "Infinity":
			return math.Inf(1), nil
		case "-Infinity":
			return math.Inf(-1), nil
		}
		return 0, n.mismatch(`a number, "NaN", "Infinity" or "-Infinity"`)
	}
	v, err := strconv.ParseFloat(string(n.text()), bits)
	if err != nil || v == 0 && !spellsZero(n.text()) {
		return 0, fmt.Errorf("%.40s is out of range for a %d-bit float", n.text(), bits)
	}
	return v, nil
}

// spellsZero tells a true zero from a number so small that ParseFloat gives zero.
func spellsZero(number []byte) bool {
	rest := bytes.TrimLeft(number, "-0.")
	return len(rest) == 0 || rest[0] == 'e' || rest[0] == 'E'
}

func parseBool(n node) (bool, error) {
	if !n.startsWith("tf") {
		return false, n.mismatch("true or false")
	}
	return n.startsWith("t"), nil
}

func parseString(n node) (string, error) {
	if !n.startsWith(`"`) {
		return "", n.mismatch("a string")
	}
	return n.unquote(), nil
}

// parseText returns the parser of a value that is spelled inside a string.
func parseText[T any](parse func(string) (T, error)) func(node) (T, error) {
	return func(n node) (v T, err error) {
		s, err := parseString(n)
		if err != nil {
			return v, err
		}
		return parse(s)
	}
}

func parseHex(n node) ([]byte, error) {
	if n.startsWith(`"`) {
		if data, err := hex.DecodeString(n.unquote()); err == nil {
			return data, nil
		}
	}
	return nil, n.mismatch("a string of hex digits, two for each byte")
}

func parseMap(n node) (datatable.Map, error) {
	members, _, err := n.members()
	m := make(datatable.Map, len(members))
	for _, member := range members {
		m[member.key] = respellStrings(member.value)
	}
	return m, err
}

// quoted matches each string in valid JSON.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// respellStrings returns n's text with every string in one spelling, so that a
// table's bytes do not depend on which characters the file's writer escaped.
func respellStrings(n node) []byte {
	return quoted.ReplaceAllFunc(n.text(), func(text []byte) []byte {
		return celltext.AppendString(nil, node{text, 0, len(text)}.unquote())
	})
}

func parseObject(n node) (object datatable.Object, err error) {
	fields, _, err := n.fields("type", "bytes")
	if err := cmp.Or(err, missing(fields, "type", "bytes")); err != nil {
		return object, err
	}
	tag, tagErr := parseInt(fields["type"])
	payload, payloadErr := parseHex(fields["bytes"])
	return datatable.Object{Tag: tag, Payload: payload}, cmp.Or(tagErr, payloadErr)
}
