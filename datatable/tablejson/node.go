package tablejson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is one value in a document whose syntax has been checked. It keeps
// what json.Unmarshal would drop: the position, repeated keys and exact digits.
type node struct {
	document   []byte
	start, end int
}

// escapes matches each escape in a document. Its group is a surrogate that is not one of a pair.
var escapes = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..)|.)`)

// readDocument reads all of r, and refuses whatever encoding/json would
// silently turn into U+FFFD.
func readDocument(r io.Reader) (node, error) {
	document, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return node{}, err
	}
	at := func(offset int) node { return node{document, offset, offset} }
	if !utf8.Valid(document) {
		_, offset, _ := transform.Bytes(encoding.UTF8Validator, document)
		return node{}, at(offset).errorf("byte 0x%02X is not valid UTF-8; save the file as UTF-8", document[offset])
	}
	const whitespace = " \t\r\n"
	start := len(document) - len(bytes.TrimLeft(document, whitespace))
	if start == len(document) {
		return node{}, errors.New("the input is empty")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(document, new(length))); ok {
		offset, problem := max(0, int(syntax.Offset)-1), error(syntax)
		if r, size := utf8.DecodeRune(document[offset:]); size > 1 { // encoding/json would name only its first byte
			problem = fmt.Errorf("invalid character %q (%U)", r, r)
		}
		return node{}, at(offset).errorf("not valid JSON: %w, near %q", problem, textAround(document, offset))
	}
	for _, match := range escapes.FindAllSubmatchIndex(document, -1) {
		if match[2] >= 0 {
			return node{}, at(match[0]).errorf("%s is half of a surrogate pair", document[match[0]:match[1]])
		}
	}
	return node{document, start, len(bytes.TrimRight(document, whitespace))}, nil
}

// textAround helps to find a fault in a document that is all on one line.
func textAround(document []byte, offset int) []byte {
	const reach = 20
	return bytes.ToValidUTF8(document[max(0, offset-reach):min(len(document), offset+reach)], nil)
}

// A length decodes any JSON value as the number of bytes in its text.
type length int

func (l *length) UnmarshalJSON(text []byte) error {
	*l = length(len(text))
	return nil
}

func (n node) text() []byte { return n.document[n.start:n.end] }

// isNull is also true of the zero node, which stands for a missing field.
func (n node) isNull() bool { return n.start == n.end || n.startsWith("n") }

func (n node) startsWith(set string) bool {
	return n.start < n.end && strings.IndexByte(set, n.document[n.start]) >= 0
}

func (n node) isNumber() bool { return n.startsWith("-0123456789") }

func (n node) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", 1+bytes.Count(n.document[:n.start], []byte("\n")), fmt.Errorf(format, args...))
}

// mismatch has no line, so that the caller can name the place.
func (n node) mismatch(want string) error {
	switch {
	case n.startsWith("["):
		return fmt.Errorf("got an array, want %s", want)
	case n.startsWith("{"):
		return fmt.Errorf("got an object, want %s", want)
	case n.startsWith(`"`):
		return fmt.Errorf("got the string %.40q, want %s", n.unquote(), want)
	default:
		return fmt.Errorf("got %.40s, want %s", n.text(), want)
	}
}

func (n node) unquote() string {
	if text := n.text(); bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	var s string
	_ = json.Unmarshal(n.text(), &s) // the syntax is checked
	return s
}

// elements yields an array's elements. A null has none.
func (n node) elements() iter.Seq2[int, node] {
	return func(yield func(int, node) bool) {
		for i, values := 0, n.open(); values.More(); i++ {
			if !yield(i, n.next(values)) {
				return
			}
		}
	}
}

// open returns a decoder that has read n's opening bracket.
func (n node) open() *json.Decoder {
	values := json.NewDecoder(bytes.NewReader(n.text()))
	_, _ = values.Token() // the syntax is checked
	return values
}

// next returns the next value from n's decoder.
func (n node) next(values *json.Decoder) node {
	var size length
	_ = values.Decode(&size) // the syntax is checked
	end := n.start + int(values.InputOffset())
	return node{n.document, end - int(size), end}
}

type member struct {
	key   string
	value node
}

// members returns an object's members in order. On failure it also returns the node at fault.
func (n node) members() (members []member, fault node, err error) {
	if !n.startsWith("{") {
		return nil, n, n.mismatch("an object")
	}
	seen := make(map[string]bool)
	for values := n.open(); values.More(); {
		token, _ := values.Token() // the syntax is checked
		key, end := token.(string), n.start+int(values.InputOffset())
		if seen[key] {
			return nil, node{n.document, end, end}, fmt.Errorf("the key %.40q appears twice", key)
		}
		seen[key] = true
		members = append(members, member{key, n.next(values)})
	}
	return members, node{}, nil
}

// fields is like members for an object that may have only the given keys.
func (n node) fields(keys ...string) (fields map[string]node, fault node, err error) {
	members, fault, err := n.members()
	fields = make(map[string]node, len(keys))
	for _, m := range members {
		if !slices.Contains(keys, m.key) {
			return nil, m.value, fmt.Errorf("unknown key %.40q; the keys are %s", m.key, strings.Join(keys, ", "))
		}
		fields[m.key] = m.value
	}
	return fields, fault, err
}

func missing(fields map[string]node, keys ...string) error {
	for _, key := range keys {
		if _, ok := fields[key]; !ok {
			return fmt.Errorf("the key %q is missing", key)
		}
	}
	return nil
}
