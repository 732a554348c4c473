package arrowtable

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// A lender is an output that takes whole messages, as Flight does, and so need not copy them.
type lender interface {
	// Lend takes a message, whose body stays valid until it calls giveBack. If that is nil, it must copy the body.
	Lend(header []byte, body [][]byte, giveBack func()) error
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

func (m *messageWriter) writeEnd() error {
	if m.lender != nil {
		return nil
	}
	_, err := m.w.Write([]byte{0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0})
	return err
}

// pieces keeps what is written to it, which is the only way to see a payload's buffers.
type pieces [][]byte

func (p *pieces) Write(piece []byte) (int, error) {
	*p = append(*p, piece)
	return len(piece), nil
}
