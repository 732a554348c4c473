package datatable

import "github.com/tablewire/tablewire/databuffer"

const (
	formatVersion = 4
	headerSize    = 52
)

type section int

const (
	exceptionsSection section = iota
	dictionarySection
	schemaSection
	fixedSection
	variableSection
	metadataSection // not in the header
)

var sectionNames = [...]string{"exceptions", "dictionary", "schema", "fixed section", "variable section", "metadata"}

// A header leaves out the sections' starts, since sections follow without gaps.
type header struct {
	rows, columns int
	lengths       [metadataSection]int
}

func (h header) hasSchema() bool { return h.lengths[schemaSection] > 0 }

func (h header) start(s section) int {
	start := headerSize
	for _, length := range h.lengths[:s] {
		start += length
	}
	return start
}

// parser returns a parser over one section of a table with this header.
func (h header) parser(buf *databuffer.Buffer, s section) parser {
	p := parser{cursor: cursor{buf: buf}, where: sectionNames[s], at: h.start(s), end: buf.Len()}
	if s != metadataSection {
		p.end = p.at + h.lengths[s]
	}
	return p
}

func (h header) appendTo(out []byte) []byte {
	out = appendInt(appendInt(appendInt(out, formatVersion), h.rows), h.columns)
	for s, length := range h.lengths {
		out = appendInt(appendInt(out, h.start(section(s))), length)
	}
	return out
}

func decodeHeader(buf *databuffer.Buffer) (header, error) {
	p := parser{cursor: cursor{buf: buf}, where: "header", end: buf.Len()}
	if p.end < headerSize {
		p.failf("it needs %d bytes, and there are %d", headerSize, p.end)
	} else if p.end > MaxTableBytes {
		p.failf("%d bytes are more than a table can hold", p.end)
	}
	if version := p.int32(); version != formatVersion {
		p.failf("version %d, but only DataTable version %d can be read", version, formatVersion)
	}
	h := header{rows: int(p.int32()), columns: int(p.int32())}
	if h.rows < 0 || h.columns < 0 {
		p.failf("%d rows and %d columns", h.rows, h.columns)
	}
	next := headerSize
	for s := 0; s < len(h.lengths) && p.err == nil; s++ {
		start, length := int(p.int32()), int(p.int32())
		switch {
		case length < 0 || length > p.end-next:
			p.failf("the %s takes %d bytes from byte %d, but the table ends at %d", sectionNames[s], length, next, p.end)
		case length > 0 && start != next:
			p.failf("the %s starts at byte %d instead of %d", sectionNames[s], start, next)
		}
		h.lengths[s] = length
		next += length
	}
	if !h.hasSchema() && (h.rows > 0 || h.columns > 0) {
		p.failf("%d rows and %d columns, but no schema", h.rows, h.columns)
	}
	return h, p.err
}
