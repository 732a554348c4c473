package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A node is a value in the file. The tree is walked here, and not decoded into
// structs, so that every error can name its line and key.
type node struct {
	value *yaml.Node
	path  string // such as pools.default.max_running
	line  int    // of the key
}

// A reader takes the value of one key.
type reader func(node) error

func parseDocument(text []byte) (node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	root := node{value: &yaml.Node{Kind: yaml.MappingNode}}
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return root, syntaxError(err)
		case isNull(document.Content[0]):
		case root.line != 0:
			return root, node{line: document.Line}.errorf("a second document begins; want only one")
		default:
			root = node{value: document.Content[0], line: document.Content[0].Line}
		}
	}
}

func syntaxError(err error) error {
	return fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
}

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
		return n.errorf(`want keys and values, written as "key: value"`)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.value.Content, 2) {
		key := pair[0]
		child := node{pair[1], strings.TrimPrefix(fmt.Sprintf("%s.%.64s", n.path, key.Value), "."), key.Line}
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
		if !ok {
			return value.errorf("unknown key; use one of %s", strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
		}
		found[key] = value
		return read(value)
	})
}

// scalar reads a value from its text, as a flag would be, so YAML's own guesses at types play no part.
func scalar[T any](to *T, parse func(string) (T, error)) reader {
	return func(n node) (err error) {
		if n.value.Kind != yaml.ScalarNode || isNull(n.value) {
			return n.errorf("want one value; for the default, leave the key out")
		}
		if *to, err = parse(n.value.Value); err != nil {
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
func named[T any](to *map[string]T, read func(node) (T, error)) reader {
	return func(n node) error {
		*to = map[string]T{}
		return n.each(func(name string, value node) (err error) {
			(*to)[name], err = read(value)
			return err
		})
	}
}
