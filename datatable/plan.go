package datatable

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// A rowFormat is where each column's slot lies in a row.
type rowFormat struct {
	schema  Schema
	offsets []int
	width   int
}

func newRowFormat(schema Schema) rowFormat {
	f := rowFormat{schema: schema, offsets: make([]int, len(schema))}
	for i, c := range schema {
		f.offsets[i] = f.width
		f.width += c.Type.slotSize()
	}
	return f
}

// A plan is all of a builder that depends only on the schema. It never changes, so builders share it.
type plan struct {
	rowFormat
	encodedSchema, note []byte
	expects             []Type      // by offset in the row: the plain type whose slot starts there
	rules               []*cellRule // by offset in the row, divided by 4; the last is for a cell too many
	bounded             []int       // the offsets of integers that have a smaller range than their slot
	hasText             bool
	invalid             error // why no table can have this schema
}

// A cellRule is what the setters need to know of a column.
type cellRule struct {
	column      int32
	notNull     bool
	typ         Type
	placeholder placeholder
	clock       clock
	decimal     decimalRule
}

func newPlan(schema Schema) *plan {
	schema = slices.Clone(schema)
	p := &plan{rowFormat: newRowFormat(schema), encodedSchema: schema.encode(), note: schema.encodeNote()}
	p.expects, p.rules = make([]Type, p.width+1), make([]*cellRule, p.width/4+1)
	rules := make([]cellRule, len(schema)+1)
	p.rules[p.width/4] = &rules[len(schema)]
	for i, c := range schema {
		// The cache must not keep what these are parts of.
		schema[i].Name, schema[i].Logical.Zone = strings.Clone(c.Name), strings.Clone(c.Logical.Zone)
		at, rule := p.offsets[i], &rules[i]
		*rule = cellRule{column: int32(i), notNull: c.NotNull, typ: c.Type}
		p.expects[at], p.rules[at/4] = c.Type.plain(), rule
		p.hasText = p.hasText || c.Type.plain() == TypeString || c.Type == TypeStringArray
		if err := schema.checkColumn(i); err != nil {
			p.invalid = cmp.Or(p.invalid, err)
			continue
		}
		rule.clock, rule.decimal, rule.placeholder = clockOf(c), decimalRuleOf(c), placeholderOf(c)
		if _, _, ok := c.Logical.bounds(); ok {
			p.bounded = append(p.bounded, at)
		}
	}
	return p
}

func (s Schema) checkColumn(i int) error {
	switch c := s[i]; {
	case !c.Type.valid():
		return fmt.Errorf("datatable: %s has no valid type", s.describe(i))
	case !utf8.ValidString(c.Name):
		return fmt.Errorf("datatable: the name of %s is not valid UTF-8", s.describe(i))
	case c.Logical == Logical{}:
	case c.Logical.check() != nil:
		return fmt.Errorf("datatable: %s has a bad logical type: %w", s.describe(i), c.Logical.check())
	case c.Logical.storage() != c.Type:
		return fmt.Errorf("datatable: %s is %v, but a %v is stored as %v", s.describe(i), c.Type, c.Logical, c.Logical.storage())
	}
	return nil
}

// A server sees the same few schemas again and again, and for a small result
// they are most of the work. A cache keeps the last value for each hash.
type cache[T any] [256]atomic.Pointer[T]

func (c *cache[T]) slot(hash uint64) *atomic.Pointer[T] { return &c[hash%uint64(len(c))] }

// maxCachedSchema, in encoded bytes, holds the caches to a few MiB.
const maxCachedSchema = 2 << 10

var (
	cacheSeed = maphash.MakeSeed()
	plans     cache[plan]
	formats   cache[decodedFormat]
)

func planFor(schema Schema) *plan {
	var hash uint64
	for _, c := range schema {
		hash = hash*31 + maphash.String(cacheSeed, c.Name) + uint64(c.Type) + uint64(c.Logical.Kind)<<5
	}
	slot := plans.slot(hash)
	if p := slot.Load(); p != nil && slices.Equal(p.schema, schema) {
		return p
	}
	p := newPlan(schema)
	if len(p.encodedSchema)+len(p.note) <= maxCachedSchema {
		slot.Store(p)
	}
	return p
}

// A decodedFormat is a rowFormat, with the bytes that it was read from.
type decodedFormat struct {
	rowFormat
	encodedSchema, note []byte
}

// decodeFormat reads a table's schema and its note. The result is shared, and must not be changed.
func decodeFormat(p, note *parser) (rowFormat, error) {
	size := p.end - p.at + note.end - note.at
	if size > maxCachedSchema {
		return parseFormat(p, note)
	}
	encodedSchema, encodedNote := p.borrowAt(p.at, p.end-p.at), note.borrowAt(note.at, note.end-note.at)
	slot := formats.slot(maphash.Bytes(cacheSeed, encodedSchema) + maphash.Bytes(cacheSeed, encodedNote))
	if f := slot.Load(); f != nil && bytes.Equal(f.encodedSchema, encodedSchema) && bytes.Equal(f.note, encodedNote) {
		return f.rowFormat, nil
	}
	f, err := parseFormat(p, note)
	if err == nil {
		slot.Store(&decodedFormat{f, bytes.Clone(encodedSchema), bytes.Clone(encodedNote)})
	}
	return f, err
}

func parseFormat(p, note *parser) (rowFormat, error) {
	schema := decodeSchema(p)
	if p.err != nil {
		return rowFormat{}, p.err
	}
	if note.at < note.end {
		decodeNote(note, schema)
	}
	return newRowFormat(schema), note.err
}
