package tablejson

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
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

	schema     datatable.Schema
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
// have the same one. After an error, every call returns that error, and the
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
	if schema := table.Schema(); !w.hasSchema {
		w.schema, w.hasSchema = schema, true
		w.text = append(appendSchema(append(w.text, `{"schema":`...), schema), `,"rows":[`...)
	} else if err := compareSchemas(w.schema, schema); err != nil {
		return err
	}
	if rows := w.rows + int64(table.Rows()); len(w.schema) == 0 && rows > maxEmptyRows {
		return fmt.Errorf("tablejson: %d rows with no columns are over the limit of %d", rows, maxEmptyRows)
	}
	cells := make([]appendCell, len(w.schema))
	for i, column := range w.schema {
		if cells[i], err = forms[column.Type].cells(table, i); err != nil {
			return err
		}
	}
	for row := range table.Rows() {
		if w.rows > 0 {
			w.text = append(w.text, ',')
		}
		w.rows++
		w.text = append(w.text, "\n["...)
		for i, cell := range cells {
			w.text = cell(appendComma(w.text, i), row)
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
	w.text = appendNotes(append(w.text, `],"metadata":`...), w.metadata)
	w.text = appendNotes(append(w.text, `,"exceptions":`...), w.exceptions)
	w.text = append(w.text, "}\n"...)
	err := w.flushFrom(1)
	w.err = cmp.Or(err, errClosed)
	return err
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

func compareSchemas(first, next datatable.Schema) error {
	if len(first) != len(next) {
		return fmt.Errorf("tablejson: the schema changed from %d columns to %d", len(first), len(next))
	}
	for i, was := range first {
		if now := next[i]; now != was {
			return fmt.Errorf("tablejson: the schema changed in column %d, from %.80q %v to %.80q %v",
				i, was.Name, was.Type, now.Name, now.Type)
		}
	}
	return nil
}

func appendSchema(dst []byte, schema datatable.Schema) []byte {
	dst = append(dst, '[')
	for i, column := range schema {
		dst = appendString(append(appendComma(dst, i), `{"name":`...), column.Name)
		dst = append(appendText(append(dst, `,"type":`...), column.Type), '}')
	}
	return append(dst, ']')
}

func appendNotes(dst []byte, notes map[string]string) []byte {
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(notes)) {
		dst = appendString(append(appendString(appendComma(dst, i), key), ':'), notes[key])
	}
	return append(dst, '}')
}
