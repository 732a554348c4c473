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

var errClosed = errors.New("tablejson: Writer used after Close")

// A Writer turns the tables of one result into one document, a row to a line.
// It holds about 100 KiB, plus 2.5 KiB for each column and one array or map. It refuses
// a result that has no columns and more than 65,536 rows.
//
// The output is safe to show on a terminal: control characters, line separators
// and bidirectional controls are escaped. Bytes that are not UTF-8 become
// U+FFFD, as they do in Pinot's reader.
type Writer struct {
	printer    celltext.Printer
	metadata   map[string]string
	exceptions map[string]string
}

// NewWriter returns a Writer on w. The document is complete after [Writer.Close].
func NewWriter(w io.Writer) *Writer {
	return &Writer{printer: celltext.Printer{Out: w}, metadata: make(map[string]string), exceptions: make(map[string]string)}
}

// Write adds table's rows to the document, and keeps its notes for the end; of
// a repeated key or code, the last counts. All tables that have a schema must
// have the same one, as [datatable.Schema.Combine] judges it. After an error, every call returns that error, and the
// document stays unfinished so that nobody takes it for the whole result.
func (w *Writer) Write(table *datatable.Table) error {
	if err := w.printer.Print(table, w.begin); err != nil {
		return err
	}
	notes := table.Notes()
	maps.Copy(w.metadata, notes.Metadata)
	for _, e := range notes.Exceptions {
		w.exceptions[strconv.Itoa(int(e.Code))] = e.Message
	}
	return nil
}

func (w *Writer) begin() *celltext.Format {
	p := &w.printer
	p.Text = append(appendSchema(append(p.Text, `{"schema":`...), p.Schema), `,"rows":[`...)
	return celltext.JSON("\n[", "]", ",", nil)
}

// Close ends the document. It does not close the underlying writer.
func (w *Writer) Close() error {
	p := &w.printer
	if p.Schema == nil {
		p.Text = append(p.Text, `{"schema":null,"rows":[`...)
	} else if p.Rows > 0 {
		p.Text = append(p.Text, '\n')
	}
	p.Text = w.appendNullable(append(p.Text, ']'))
	p.Text = appendNotes(append(p.Text, `,"metadata":`...), w.metadata)
	p.Text = appendNotes(append(p.Text, `,"exceptions":`...), w.exceptions)
	p.Text = append(p.Text, "}\n"...)
	err := p.Flush()
	p.Err = cmp.Or(err, errClosed)
	return err
}

// appendNullable appends the key "nullable": the columns that were written as "notNull"
// for the first table, but that a later table allowed nulls in.
func (w *Writer) appendNullable(dst []byte) []byte {
	var columns []string
	for i, column := range w.printer.Schema {
		if column.NotNull && !w.printer.Seen[i].NotNull {
			columns = append(columns, strconv.Itoa(i))
		}
	}
	if columns == nil {
		return dst
	}
	return fmt.Appendf(dst, `,"nullable":[%s]`, strings.Join(columns, ","))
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
