package datatable

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
)

// Notes are what a table says beside its rows.
type Notes struct {
	// Metadata holds statistics under Pinot's names, such as "numDocsScanned".
	// The format has no room for other names. Numbers are in decimal.
	Metadata map[string]string
	// Exceptions hold one message per code; of a repeated code, the last counts.
	// Beside rows, they mark a partial result.
	Exceptions []Exception
}

// Encode returns a metadata-only table, as used for errors and to end a stream.
// It is charged to no account, so an error can always be reported.
func (n Notes) Encode() (*databuffer.Buffer, error) {
	encoded, err := n.encode()
	if err != nil {
		return nil, err
	}
	var h header
	h.lengths[exceptionsSection] = len(encoded.exceptions)
	out := make([]byte, 0, headerSize+encoded.size())
	return databuffer.Wrap(append(append(h.appendTo(out), encoded.exceptions...), encoded.metadata...)), nil
}

// Attach returns the serialized table with n in place of its own notes. The
// result keeps table's logical types and shares its pages, and the caller still releases table.
func (n Notes) Attach(table *databuffer.Buffer) (*databuffer.Buffer, error) {
	encoded, err := n.encode()
	if err != nil {
		return nil, err
	}
	h, err := decodeHeader(table)
	if err != nil {
		return nil, err
	}
	body := table.Slice(h.start(dictionarySection), h.start(metadataSection))
	defer body.Release()
	note := findNote(table, h)
	if note.err != nil {
		return nil, note.err
	}
	if size := int64(headerSize+encoded.size()) + int64(body.Len()) + int64(note.end-note.at); size > MaxTableBytes {
		return nil, &SizeError{Size: size, Limit: MaxTableBytes}
	}
	h.lengths[exceptionsSection] = len(encoded.exceptions)
	return joinAndRelease(
		databuffer.Wrap(append(h.appendTo(nil), encoded.exceptions...)),
		body.Retain(),
		databuffer.Wrap(encoded.metadata),
		table.Slice(note.at, note.end),
	), nil
}

type encodedNotes struct{ exceptions, metadata []byte }

// noNotes is shared, so it is never written to.
var noNotes = encodedNotes{make([]byte, 4), []byte{0, 0, 0, 4, 0, 0, 0, 0}}

func (e encodedNotes) hasExceptions() bool { return len(e.exceptions) > len(noNotes.exceptions) }

func (e encodedNotes) size() int { return len(e.exceptions) + len(e.metadata) }

func (n Notes) encode() (encodedNotes, error) {
	exceptions := lastPerCode(n.Exceptions)
	out := noNotes.exceptions
	if len(exceptions) > 0 {
		out = appendInt(nil, len(exceptions))
	}
	for _, e := range exceptions {
		if e.Code < 0 || e.Code > CodeUnknown {
			return encodedNotes{}, fmt.Errorf("datatable: exception code %d is outside 0 to %d", e.Code, CodeUnknown)
		}
		out = appendString(appendInt(out, int(e.Code)), e.Message)
	}
	metadata, err := encodeMetadata(n.Metadata)
	return encodedNotes{out, metadata}, err
}

// lastPerCode returns the last exception of each code, by ascending code.
func lastPerCode(exceptions []Exception) []Exception {
	if len(exceptions) < 2 {
		return exceptions
	}
	messages := make(map[Code]string)
	for _, e := range exceptions {
		messages[e.Code] = e.Message
	}
	unique := make([]Exception, 0, len(messages))
	for _, code := range slices.Sorted(maps.Keys(messages)) {
		unique = append(unique, Exception{code, messages[code]})
	}
	return unique
}

func decodeNotes(buf *databuffer.Buffer, h header) (n Notes, err error) {
	n.Exceptions, err = decodeExceptions(buf, h)
	if err != nil {
		return Notes{}, err
	}
	p := h.parser(buf, metadataSection)
	n.Metadata = decodeMetadata(&p)
	return n, p.err
}

func decodeExceptions(buf *databuffer.Buffer, h header) (exceptions []Exception, err error) {
	p := h.parser(buf, exceptionsSection)
	if p.at == p.end {
		return nil, nil
	}
	for count := p.count(8); count > 0 && p.err == nil; count-- {
		exceptions = append(exceptions, Exception{Code(p.int32()), p.string()})
	}
	return lastPerCode(exceptions), p.err
}

// checkNotes makes no map, since most readers want only the request id.
func (l *layout) checkNotes(note *parser) (err error) {
	l.exceptions, err = decodeExceptions(l.buf, l.header)
	if err != nil {
		return err
	}
	p := l.header.parser(l.buf, metadataSection)
	eachMetadata(&p, func(key metadataKey, value metadataValue) {
		if key.name == KeyRequestID {
			l.requestID, l.hasRequestID = value.number, true
		}
	})
	if p.err != nil || note.err != nil {
		return cmp.Or(p.err, note.err)
	}
	if end := max(p.end, note.end); end < l.buf.Len() {
		// Pinot ignores what follows, but to ignore a second table would lose its rows.
		rest := l.buf.Slice(end, l.buf.Len())
		defer rest.Release()
		if _, err := decodeHeader(rest); err == nil {
			p.failf("a second table begins at byte %d", end)
		}
	}
	return p.err
}

// An Outline is what can be learned of a table without looking at its rows.
type Outline struct {
	Notes
	Rows int
	// HasSchema is false for a metadata-only table, and true for an empty result.
	HasSchema bool
}

// Peek reads only the header and the notes of a serialized table, which is
// enough to route it.
func Peek(table *databuffer.Buffer) (Outline, error) {
	h, err := decodeHeader(table)
	if err != nil {
		return Outline{}, err
	}
	notes, err := decodeNotes(table, h)
	if err != nil {
		return Outline{}, err
	}
	return Outline{notes, h.rows, h.hasSchema()}, nil
}

func joinAndRelease(parts ...*databuffer.Buffer) *databuffer.Buffer {
	joined := databuffer.Join(parts...)
	for _, part := range parts {
		part.Release()
	}
	return joined
}
