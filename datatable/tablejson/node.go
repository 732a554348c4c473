package tablejson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is one value in a document whose syntax has been checked. Walking the
// text keeps what json.Unmarshal drops: positions, repeated keys and digits.
type node struct {
	document   []byte
	start, end int
}

// readDocument reads all of r, and refuses whatever encoding/json would
// silently turn into U+FFFD.
func readDocument(r io.Reader) (node, error) {
	document, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return node{}, err
	}
	at := func(offset int) node { return node{document, offset, offset} }
	if offset := invalidUTF8(document); offset >= 0 {
		return node{}, at(offset).errorf("byte 0x%02X is not valid UTF-8; save the file as UTF-8", document[offset])
	}
	start := skipAny(document, 0, whitespace)
	if start == len(document) {
		return node{}, errors.New("the input is empty")
	}
	if !json.Valid(document) {
		err := json.Unmarshal(document, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			start = max(0, int(syntax.Offset)-1)
		}
		if r, size := utf8.DecodeRune(document[start:]); size > 1 { // which encoding/json names by its first byte
			err = fmt.Errorf("invalid character %q (%U)", r, r)
		}
		return node{}, at(start).errorf("not valid JSON: %w, near %q", err, textAround(document, start))
	}
	if offset := loneSurrogate(document); offset >= 0 {
		return node{}, at(offset).errorf("%s is half of a surrogate pair", document[offset:offset+escapeSize])
	}
	return valueAt(document, start), nil
}

// textAround helps to find a fault in a document that is all on one line.
func textAround(document []byte, offset int) []byte {
	const reach = 20
	return bytes.ToValidUTF8(document[max(0, offset-reach):min(len(document), offset+reach)], nil)
}

// invalidUTF8 returns the offset of the first bad byte, or -1.
func invalidUTF8(text []byte) int {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
	return -1
}

const escapeSize = len(`\u0000`)

// loneSurrogate returns the offset of the first escape that stands for no character, or -1.
func loneSurrogate(document []byte) int {
	unit := func(at int) rune {
		if !bytes.HasPrefix(document[at:], []byte(`\u`)) {
			return 0
		}
		code, _ := strconv.ParseUint(string(document[at+2:at+escapeSize]), 16, 16) // the syntax is checked
		return rune(code)
	}
	for at := 0; at < len(document); at++ {
		if document[at] != '\\' {
			continue
		}
		if first := unit(at); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, unit(at+escapeSize)) == utf8.RuneError {
				return at
			}
			at += escapeSize
		}
		at++ // what is escaped may be a backslash
	}
	return -1
}

const whitespace = " \t\r\n"

func skipAny(document []byte, at int, set string) int {
	for at < len(document) && strings.IndexByte(set, document[at]) >= 0 {
		at++
	}
	return at
}

func valueAt(document []byte, start int) node {
	depth, end := 0, start
	for {
		switch document[end] {
		case '"':
			for end++; document[end] != '"'; end++ {
				if document[end] == '\\' {
					end++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		default:
			if depth == 0 {
				return node{document, start, skipAny(document, end, "+-.0123456789Eaeflnrstu")}
			}
		}
		if end++; depth == 0 {
			return node{document, start, end}
		}
	}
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

// children yields an array's elements, or an object's keys and values in turn.
// A null has none.
func (n node) children() iter.Seq2[int, node] {
	return func(yield func(int, node) bool) {
		for i, at := 0, n.start+1; !n.isNull(); i++ {
			if at = skipAny(n.document, at, whitespace+",:"); at >= n.end-1 {
				return
			}
			child := valueAt(n.document, at)
			if !yield(i, child) {
				return
			}
			at = child.end
		}
	}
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
	for i, child := range n.children() {
		if i%2 == 1 {
			members[i/2].value = child
			continue
		}
		key := child.unquote()
		if seen[key] {
			return nil, child, fmt.Errorf("the key %.40q appears twice", key)
		}
		seen[key] = true
		members = append(members, member{key: key})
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
