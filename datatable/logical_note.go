package datatable

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
)

// Logical types follow the metadata, where Pinot and earlier releases do not look:
//
//	magic, length, then for each column: a byte of flags, and its logical type as a str
//
// A reader ignores flags and kinds that it does not know, and bytes past the last column.
const (
	noteMagic      = "TWLOGIC1"
	noteHeaderSize = len(noteMagic) + 4
	flagNotNull    = 1
)

// encodeNote returns nil for a schema that needs none.
func (s Schema) encodeNote() []byte {
	if !slices.ContainsFunc(s, func(c Column) bool { return c.NotNull || c.Logical != Logical{} }) {
		return nil
	}
	out := appendInt([]byte(noteMagic), 0)
	for _, c := range s {
		out = appendString(append(out, byte(boolWord(c.NotNull))*flagNotNull), c.Logical.String())
	}
	binary.BigEndian.PutUint32(out[len(noteMagic):], uint32(len(out)-noteHeaderSize))
	return out
}

// findNote returns a parser over the note, which is empty if the table has none.
func findNote(buf *databuffer.Buffer, h header) parser {
	p := h.parser(buf, metadataSection)
	p.skip(p.count(1))
	start := p.at
	if string(p.borrow(min(len(noteMagic), p.end-p.at))) != noteMagic {
		return parser{cursor: p.cursor, at: start, end: start}
	}
	p.where = "logical types"
	if p.skip(p.count(1)) {
		p.at, p.end = start, p.at
	}
	return p
}

// decodeNote sets the logical types of s.
func decodeNote(p *parser, s Schema) {
	p.skip(noteHeaderSize)
	for i := range s {
		flags, text := p.borrow(1), p.string()
		if p.err != nil {
			return
		}
		s[i].NotNull = flags[0]&flagNotNull != 0
		switch logical, err := parseLogical(text); {
		case errors.Is(err, errUnknownKind): // none, or a later release's
		case err != nil:
			p.failf("%s has the type %.100q: %v", s.describe(i), text, err)
		case logical.storage() != s[i].Type:
			p.failf("%s is %v, which does not store a %v", s.describe(i), s[i].Type, logical)
		default:
			s[i].Logical = logical
		}
	}
}
