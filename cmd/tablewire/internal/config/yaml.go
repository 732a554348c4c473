package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A node is a value in the file. The library parses the text, but its decoding
// into structs is not used. That would accept aliases, merges and keys with no
// value, which we refuse, and its errors name Go types instead of our keys.
type node struct {
	value *yaml.Node
	path  string // such as pools.default.max_running
	line  int    // of the key

	quotedKey bool
}

// A reader takes the value of one key.
type reader func(node) error

// parseDocument returns the file's one document, or a null if it has none.
func parseDocument(text []byte) (node, error) {
	// The library checks the encoding too, but gives no line for a bad byte.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), text)
	if err != nil {
		return node{}, node{line: lineAfter(text)}.errorf("not UTF-8; save the file in that encoding")
	}
	documents, err := parseYAML(text)
	switch {
	case err != nil:
		return node{}, syntaxError(text, err)
	case len(documents) == 0:
		return node{value: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}}, nil
	case len(documents) > 1:
		return node{}, node{line: documents[1].Line}.errorf("a second document begins; want only one")
	}
	root := documents[0].Content[0]
	return node{value: root, line: root.Line}, nil
}

// parseYAML returns the documents that are not empty.
func parseYAML(text []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		document := new(yaml.Node)
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case !isNull(document.Content[0]):
			documents = append(documents, document)
		}
	}
}

const wantSpace = "want a plain space after the colon"

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	// YAML reads "key:value" as the start of a string, and fails only on the next key.
	unspacedKey = regexp.MustCompile(`(?m)^ *\w+:[^\s:][^:\n]*$`)
)

// syntaxError finds the line at fault, by parsing ever shorter beginnings of text
// until err no longer occurs. The library's own line is often missing, or is that
// of the enclosing block.
func syntaxError(text []byte, err error) error {
	end := sort.Search(len(text), func(i int) bool {
		rest, _, _ := bytes.Cut(text[i:], []byte("\n"))
		_, got := parseYAML(text[:min(len(text), i+len(rest)+1)])
		return got != nil && got.Error() == err.Error()
	})
	line, _, _ := bytes.Cut(text[end:], []byte("\n"))
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	if at := unspacedKey.FindIndex(text[:end+len(line)]); at != nil {
		end, line, problem = at[0], text[at[0]:at[1]], wantSpace
	}
	return node{line: lineAfter(text[:end])}.errorf("not valid YAML: %s, at %.60q", problem, bytes.TrimSuffix(line, []byte("\r")))
}

func lineAfter(text []byte) int { return 1 + bytes.Count(text, []byte("\n")) }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (n node) errorf(format string, args ...any) error {
	place := fmt.Sprintf("line %d", n.line)
	if n.path != "" {
		place += ": " + n.path
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// each visits the keys of a mapping in order. A key with nothing under it is an empty mapping.
func (n node) each(visit func(key string, value node) error) error {
	if n.value.Kind != yaml.MappingNode && !isNull(n.value) {
		if unspacedKey.MatchString(n.value.Value) {
			return node{path: n.path, line: n.value.Line}.errorf("%s, at %.60q", wantSpace, n.value.Value)
		}
		return n.errorf(`want keys and values, written as "key: value"`)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.value.Content, 2) {
		key := pair[0]
		child := node{
			value:     pair[1],
			path:      strings.TrimPrefix(fmt.Sprintf("%s.%.64s", n.path, key.Value), "."),
			line:      key.Line,
			quotedKey: key.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0,
		}
		switch {
		case key.Kind == yaml.AliasNode || child.value.Kind == yaml.AliasNode || key.ShortTag() == "!!merge":
			return child.errorf("aliases and merges are not supported; write the values out")
		case key.Kind != yaml.ScalarNode || key.Value == "":
			return node{path: n.path, line: key.Line}.errorf("want a name as the key")
		case lines[key.Value] != 0:
			return child.errorf("already set on line %d", lines[key.Value])
		}
		lines[key.Value] = key.Line
		if err := visit(key.Value, child); err != nil {
			return err
		}
	}
	return nil
}

// fields reads a mapping with fixed keys, and returns those that it has.
func (n node) fields(readers map[string]reader) (map[string]node, error) {
	found := map[string]node{}
	return found, n.each(func(key string, value node) error {
		read, ok := readers[key]
		if unspacedKey.MatchString(key) {
			return value.errorf(wantSpace)
		} else if !ok {
			return value.errorf("unknown key; use one of %s", strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
		}
		found[key] = value
		return read(value)
	})
}

// scalar parses a value's text as a flag's would be parsed. The library would
// read 010 as 8 and off as false.
func scalar[T any](to *T, parse func(string) (T, error)) reader {
	return func(n node) (err error) {
		if n.value.Kind != yaml.ScalarNode || isNull(n.value) {
			return n.errorf("want one value; for the default, leave the key out")
		}
		*to, err = parse(n.value.Value)
		if err != nil {
			return n.errorf("%.40q: %w", n.value.Value, err)
		}
		return nil
	}
}

// optional reads a value whose zero differs from its absence.
func optional[T any](to **T, parse func(string) (T, error)) reader {
	return func(n node) error {
		*to = new(T)
		return scalar(*to, parse)(n)
	}
}

// section reads a nested mapping.
func section[T any](to *T, read func(node) (T, error)) reader {
	return func(n node) (err error) {
		*to, err = read(n)
		return err
	}
}

// named reads a mapping whose keys are the user's own names.
func named[T any](to *map[string]T, check func(name string) error, read func(node) (T, error)) reader {
	return func(n node) error {
		*to = map[string]T{}
		return n.each(func(name string, value node) (err error) {
			if err := check(name); err != nil && !value.quotedKey {
				return value.errorf("%w; if you mean this name, put it in straight quotes", err)
			}
			(*to)[name], err = read(value)
			return err
		})
	}
}
