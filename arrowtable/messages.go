package arrowtable

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tablewire/tablewire/databuffer"
)

// A lender is an output that takes whole messages, as Flight does, and so need not copy them.
type lender interface {
	// Lend takes a message, whose body stays valid until it calls giveBack. If that is nil, it must copy the body.
	Lend(header []byte, body [][]byte, giveBack func()) error
	// Share takes a message whose body is in the request's own pages. The caller still releases it.
	Share(header []byte, body *databuffer.Buffer) error
	// Drain waits until everything has been given back.
	Drain() error
}

// A messageWriter is where an [ipc.Writer] puts its messages.
type messageWriter struct {
	w      io.Writer
	lender lender            // w, if it is one
	batch  arrow.RecordBatch // that the next messages point into
	primed bool              // the ipc.Writer has given its schema
	err    error             // as w gave it
}

func (*messageWriter) Start() error { return nil }
func (*messageWriter) Close() error { return nil }

// WritePayload drops the first message: the schema has gone out already, since compressed batches bypass the ipc.Writer.
func (m *messageWriter) WritePayload(payload ipc.Payload) error {
	if m.primed {
		m.err = m.write(payload)
	}
	m.primed = true
	return m.err
}

func (m *messageWriter) writeSchema(schema *arrow.Schema) error {
	payload := ipc.GetSchemaPayload(schema, heap)
	defer payload.Release()
	return m.write(payload)
}

func (m *messageWriter) write(payload ipc.Payload) error {
	if m.lender == nil {
		_, err := payload.WritePayload(m.w)
		return err
	}
	header := payload.Meta()
	defer header.Release()
	var body pieces
	_ = payload.SerializeBody(&body) // it cannot fail
	if m.batch == nil {
		return m.lender.Lend(header.Bytes(), body, nil)
	}
	// Each piece is the batch's, or is on the heap.
	m.batch.Retain()
	return m.lender.Lend(header.Bytes(), body, m.batch.Release)
}

// writePages writes a message that arrow-go has not made.
func (m *messageWriter) writePages(header []byte, body *databuffer.Buffer) error {
	if m.lender != nil {
		return m.lender.Share(header, body)
	}
	padding := make([]byte, paddingAfter(len(header)))
	if _, err := m.w.Write(slices.Concat(prefix(len(header)+len(padding)), header, padding)); err != nil {
		return err
	}
	_, err := body.WriteTo(m.w)
	return err
}

// prefix returns what comes before a header in a stream. With a size of 0 it is the stream's end.
func prefix(size int) []byte {
	return binary.LittleEndian.AppendUint32([]byte{0xFF, 0xFF, 0xFF, 0xFF}, uint32(size))
}

func (m *messageWriter) writeEnd() error {
	if m.lender != nil {
		return nil
	}
	_, err := m.w.Write(prefix(0))
	return err
}

// pieces keeps what is written to it, which is the only way to see a payload's buffers.
type pieces [][]byte

func (p *pieces) Write(piece []byte) (int, error) {
	*p = append(*p, piece)
	return len(piece), nil
}
