package arrowtable

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/columnar"
	"github.com/tablewire/tablewire/internal/retype"
)

// ContentType is the media type of what a [Writer] writes.
const ContentType = "application/vnd.apache.arrow.stream"

// A Compression is a codec for the buffers of an IPC stream. The zero value is none.
type Compression string

// The codecs.
const (
	Zstd Compression = "zstd"
	LZ4  Compression = "lz4"
)

const (
	// compressedBatchBytes keeps the compressing of one batch, which cannot be interrupted, to about a time slice.
	compressedBatchBytes = 96 << 10
	// compressedColumnBytes makes a wide batch larger, since each column adds some 80 bytes that do not shrink.
	compressedColumnBytes = 512
)

// A Writer turns the tables or record batches of one result into an Arrow IPC stream, in
// batches of about 1 MiB. After an error every call returns it, and the stream gets no end.
type Writer struct {
	// Compression may be set before the first write. A result with dictionaries is not compressed.
	Compression Compression

	out     messageWriter
	stream  *ipc.Writer // nil before the schema is known
	schema  *arrow.Schema
	codec   []ipc.Option
	sent    sentDictionaries
	header  batchHeader
	columns datatable.Schema // of the first table
	seen    datatable.Schema // of all tables together
	err     error
}

// NewWriter returns a Writer on w. The stream is complete after [Writer.Close].
func NewWriter(w io.Writer) *Writer {
	lender, _ := w.(lender)
	return &Writer{out: messageWriter{w: w, lender: lender}}
}

var errClosed = errors.New("arrowtable: Writer used after Close")

// Write adds a table's rows, with the types of [Schema]. A table without a schema adds nothing.
func (w *Writer) Write(table *datatable.Table) error {
	if w.err == nil && table.HasSchema() {
		w.err = w.writeTable(table)
	}
	return w.err
}

func (w *Writer) writeTable(table *datatable.Table) (err error) {
	if w.columns == nil {
		w.columns, w.seen = table.Schema(), table.Schema()
		if err := w.begin(Schema(w.columns)); err != nil {
			return err
		}
	}
	w.seen, err = w.seen.Combine(table.Schema())
	if err != nil {
		return err
	}
	table, err = retype.To(table, w.columns)
	if err != nil {
		return err
	}
	c, err := newConverter(table, w.columns, w.schema, recycler{})
	if err != nil {
		return err
	}
	for batch, err := range c.batches(w.batchBytes()) {
		if err == nil {
			err = w.send(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteBatch adds a record batch, which the caller still releases.
func (w *Writer) WriteBatch(batch arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.writeBatch(batch)
	}
	return w.err
}

// Offer takes rows if they are a record batch, or the Arrow schema of a result that
// has none. A server calls it for [Write] and [WriteAll], and for the columns
// that its builder makes of a long result of numbers.
func (w *Writer) Offer(rows any) (taken bool, err error) {
	switch rows := rows.(type) {
	case arrow.RecordBatch:
		return true, w.WriteBatch(rows)
	case *arrow.Schema:
		if w.err == nil {
			w.err = w.begin(rows)
		}
		return true, w.err
	case *columnar.Block:
		taken = w.takesBlocks()
		if taken && w.err == nil && rows.Rows > 0 {
			w.err = w.writeBlock(rows)
		}
		return taken, w.err
	default:
		return false, nil
	}
}

func (w *Writer) writeBatch(batch arrow.RecordBatch) error {
	if err := w.begin(batch.Schema()); err != nil {
		return err
	}
	slices := 0
	for slice, err := range slicesOf(batch, int64(w.batchBytes())) {
		if err == nil {
			err = w.send(slice)
		}
		if err != nil {
			return err
		}
		slices++
	}
	if slices > 1 && w.out.lender != nil {
		return w.out.lender.Drain() // the last slice holds the whole batch, and is charged only for itself
	}
	return nil
}

func (w *Writer) batchBytes() int {
	if w.codec != nil {
		return min(max(compressedBatchBytes, compressedColumnBytes*countFields(w.schema.Fields())), batchBytes)
	}
	return batchBytes
}

// countFields includes nested ones, which have buffers of their own.
func countFields(fields []arrow.Field) int {
	count := len(fields)
	for _, f := range fields {
		if nested, ok := f.Type.(arrow.NestedType); ok {
			count += countFields(nested.Fields())
		}
	}
	return count
}

// begin settles the schema, or checks it against the one that is settled.
func (w *Writer) begin(schema *arrow.Schema) error {
	if w.stream != nil {
		if !schema.Equal(w.schema) {
			return fmt.Errorf("arrowtable: the schema changed from %.500q to %.500q", w.schema, schema)
		}
		return nil
	}
	switch w.Compression {
	case "":
	case Zstd:
		w.codec = []ipc.Option{ipc.WithAllocator(heap), ipc.WithZstdLevel(1)}
	case LZ4:
		w.codec = []ipc.Option{ipc.WithAllocator(heap), ipc.WithLZ4()}
	default:
		return fmt.Errorf("arrowtable: the compression is %.40q, not zstd or lz4", w.Compression)
	}
	if holds(arrow.StructOf(schema.Fields()...), arrow.DICTIONARY) {
		w.codec = nil // only an ipc.Writer sends dictionaries, and it would keep megabytes of compressor for each stream
	}
	w.schema = schema
	w.openStream()
	return w.out.writeSchema(schema)
}

// openStream starts an ipc.Writer, which has sent no dictionary yet.
func (w *Writer) openStream() {
	w.closeStream()
	w.out.primed = false
	w.stream = ipc.NewWriterWithPayloadWriter(&w.out, ipc.WithSchema(w.schema), ipc.WithAllocator(heap))
}

func (w *Writer) closeStream() {
	if w.stream != nil {
		_ = w.stream.Close() // which writes nothing
		w.stream = nil
	}
}

func (w *Writer) send(batch arrow.RecordBatch) error {
	if w.codec == nil {
		overlooked := w.sent.update(batch)
		if overlooked {
			w.openStream()
		}
		w.out.batch = batch
		defer func() { w.out.batch = nil }()
		err := w.stream.Write(batch)
		return cmp.Or(w.out.err, err)
	}
	payload, err := ipc.GetRecordBatchPayload(batch, w.codec...)
	if err != nil {
		return err
	}
	defer payload.Release()
	return w.out.write(payload)
}

// Close ends the stream. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.err == nil && w.stream == nil {
		w.err = w.begin(arrow.NewSchema(nil, nil))
	}
	if w.err == nil {
		w.err = w.out.writeEnd()
	}
	err := w.err
	w.Release()
	return err
}

// Release lets go of the last dictionaries, without ending the stream. It does nothing after Close, so it can be deferred.
func (w *Writer) Release() {
	w.err = cmp.Or(w.err, errClosed)
	w.closeStream()
	w.sent.release()
}
