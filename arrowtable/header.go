package arrowtable

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// A batchHeader is the metadata of an IPC message that holds a record batch of flat columns.
// arrow-go makes one only from arrays. The layout is that of Arrow's Message.fbs.
type batchHeader struct {
	rows, bodyLength int
	nodes            []pair // for each column, its rows and its nulls
	buffers          []pair // for each buffer, its offset in the body and its length
	builder          flatbuffers.Builder
}

type pair struct{ first, second int }

// alignment is that of a header's end and of each buffer.
const alignment = 8

func paddingAfter(size int) int { return -size & (alignment - 1) }

func (h *batchHeader) reset(rows int) {
	h.rows, h.bodyLength, h.nodes, h.buffers = rows, 0, h.nodes[:0], h.buffers[:0]
}

func (h *batchHeader) addColumn(nulls int) { h.nodes = append(h.nodes, pair{h.rows, nulls}) }

// addBuffer counts a buffer, and the padding that must follow it.
func (h *batchHeader) addBuffer(size int) {
	h.buffers = append(h.buffers, pair{h.bodyLength, size})
	h.bodyLength += size + paddingAfter(size)
}

// encode returns bytes that are valid until the next call.
func (h *batchHeader) encode() []byte {
	const metadataV5, recordBatch = 4, 3
	b := &h.builder
	b.Reset()
	nodes, buffers := h.vector(h.nodes), h.vector(h.buffers)

	b.StartObject(3) // a RecordBatch
	b.PrependInt64Slot(0, int64(h.rows), 0)
	b.PrependUOffsetTSlot(1, nodes, 0)
	b.PrependUOffsetTSlot(2, buffers, 0)
	batch := b.EndObject()

	b.StartObject(4) // a Message
	b.PrependInt16Slot(0, metadataV5, 0)
	b.PrependByteSlot(1, recordBatch, 0)
	b.PrependUOffsetTSlot(2, batch, 0)
	b.PrependInt64Slot(3, int64(h.bodyLength), 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

func (h *batchHeader) vector(pairs []pair) flatbuffers.UOffsetT {
	b := &h.builder
	b.StartVector(16, len(pairs), alignment)
	for _, p := range slices.Backward(pairs) {
		b.PrependInt64(int64(p.second))
		b.PrependInt64(int64(p.first))
	}
	return b.EndVector(len(pairs))
}
