package tablejson

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

// flushBytes is how much text gathers before it is written.
const flushBytes = 32 << 10

// maxEmptyRows limits the rows of a document with no columns. They take no room
// in a table, so a few bytes can claim billions.
const maxEmptyRows = 1 << 16

var errClosed = errors.New("tablejson: Writer used after Close")

// A Writer turns the tables of one result into one document, a row to a line.
// It holds 32 KiB of text at a time, plus one cell. It refuses a result that
// has no columns and more than 65,536 rows.
//
// The output is safe to show on a terminal: control characters, line separators
// and bidirectional controls are escaped. Bytes that are not UTF-8 become
// U+FFFD, as they do in Pinot's reader.
type Writer struct {
	out  io.Writer
	text []byte // not yet written
	err  error

	schema     datatable.Schema // as written
	seen       datatable.Schema // of all tables together
	hasSchema  bool
	rows       int64
	metadata   map[string]string
	exceptions map[string]string
}

// NewWriter returns a Writer on w. The document is complete after [Writer.Close].
func NewWriter(w io.Writer) *Writer {
	return &Writer{out: w, metadata: make(map[string]string), exceptions: make(map[string]string)}
}

// Write adds table's rows to the document, and keeps its notes for the end; of
// a repeated key or code, the last counts. All tables that have a schema must
// have the same one, as [datatable.Schema.Combine] judges it. After an error, every call returns that error, and the
// document stays unfinished so that nobody takes it for the whole result.
func (w *Writer) Write(table *datatable.Table) error {
	if w.err == nil && table.HasSchema() {
		w.err = w.writeRows(table)
	}
	if w.err != nil {
		return w.err
	}
	notes := table.Notes()
	maps.Copy(w.metadata, notes.Metadata)
	for _, e := range notes.Exceptions {
		w.exceptions[strconv.Itoa(int(e.Code))] = e.Message
	}
	return nil
}

func (w *Writer) writeRows(table *datatable.Table) (err error) {
	schema := table.Schema()
	if !w.hasSchema {
		w.schema, w.seen, w.hasSchema = schema, schema, true
		w.text = append(appendSchema(append(w.text, `{"schema":`...), schema), `,"rows":[`...)
	}
	if w.seen, err = w.seen.Combine(schema); err != nil {
		return err
	}
	if rows := w.rows + int64(table.Rows()); len(w.schema) == 0 && rows > maxEmptyRows {
		return fmt.Errorf("tablejson: %d rows with no columns are over the limit of %d", rows, maxEmptyRows)
	}
	cells, err := celltext.OpenAll(table, w.schema, celltext.Stored)
	if err != nil {
		return err
	}
	for row := range table.Rows() {
		if w.rows > 0 {
			w.text = append(w.text, ',')
		}
		w.rows++
		w.text = append(w.text, "\n["...)
		for i := range cells {
			w.text = cells[i].AppendJSON(celltext.AppendComma(w.text, i), row)
			if err := w.flushFrom(flushBytes); err != nil {
				return err
			}
		}
		w.text = append(w.text, ']')
		if err := w.flushFrom(flushBytes); err != nil {
			return err
		}
	}
	return w.flushFrom(1)
}

// Close ends the document. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if !w.hasSchema {
		w.text = append(w.text, `{"schema":null,"rows":[`...)
	} else if w.rows > 0 {
		w.text = append(w.text, '\n')
	}
	w.text = w.appendNullable(append(w.text, ']'))
	w.text = appendNotes(append(w.text, `,"metadata":`...), w.metadata)
	w.text = appendNotes(append(w.text, `,"exceptions":`...), w.exceptions)
	w.text = append(w.text, "}\n"...)
	err := w.flushFrom(1)
	w.err = cmp.Or(err, errClosed)
	return err
}

// appendNullable takes back each "notNull" of the first table's that a later table did not have.
func (w *Writer) appendNullable(dst []byte) []byte {
	var columns []string
	for i, column := range w.schema {
		if column.NotNull && !w.seen[i].NotNull {
			columns = append(columns, strconv.Itoa(i))
		}
	}
	if columns == nil {
		return dst
	}
	return fmt.Appendf(dst, `,"nullable":[%s]`, strings.Join(columns, ","))
}

// flushFrom writes the gathered text if there are at least size bytes of it.
func (w *Writer) flushFrom(size int) error {
	if len(w.text) < size {
		return nil
	}
	_, err := w.out.Write(w.text)
	w.text = w.text[:0]
	return err
}

func appendSchema(dst []byte, schema datatable.Schema) []byte {
	dst = append(dst, '[')
	for i, column := range schema {
		dst = celltext.AppendString(append(celltext.AppendComma(dst, i), `{"name":`...), column.Name)
		dst = celltext.AppendString(append(dst, `,"type":`...), column.Type.String())
		if column.Logical.Kind != 0 {
			dst = celltext.AppendString(append(dst, `,"logical":`...), column.Logical.String())
		}
		if column.NotNull {
			dst = append(dst, `,"notNull":true`...)
		}
		dst = append(dst, '}')
	}
	return append(dst, ']')
}

func appendNotes(dst []byte, notes map[string]string) []byte {
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(notes)) {
		dst = celltext.AppendString(append(celltext.AppendString(celltext.AppendComma(dst, i), key), ':'), notes[key])
	}
	return append(dst, '}')
}

// Cells returns a function that appends the JSON form of the column's cell in a
// given row. Like a [datatable.Reader], it is valid until table is released and
// is not safe for concurrent use.
func Cells(table *datatable.Table, column int) (func(dst []byte, row int) []byte, error) {
	schema := table.Schema()
	if column < 0 || column >= len(schema) {
		return nil, fmt.Errorf("tablejson: no column %d in a table of %d columns", column, len(schema))
	}
	cells, err := celltext.Open(table, column, schema[column], celltext.Stored)
	if err != nil {
		return nil, err
	}
	return cells.AppendJSON, nil
}
