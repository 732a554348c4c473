// Package tablecsv writes tables as CSV, in the form of RFC 4180, with a header row.
//
// A null is an empty field, and an empty string is "". Bytes are in hex, times in
// RFC 3339, and decimals have no exponent. Arrays, maps and objects are JSON.
package tablecsv

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

// A Writer turns the tables of one result into one file.
type Writer struct {
	// Exact leaves text as it is. Otherwise a text cell or a column name that a spreadsheet
	// would run as a formula gets a leading apostrophe: one that starts with =, +, -, @, a tab
	// or a carriage return. Numbers never do.
	Exact bool

	printer celltext.Printer
	nested  []byte
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{printer: celltext.Printer{Out: w, Style: celltext.Readable}}
}

// Write adds table's rows, after the header if they are the first. After an error, every call returns that error.
func (w *Writer) Write(table *datatable.Table) error { return w.printer.Print(table, w.header, w.row) }

var errClosed = errors.New("tablecsv: Writer used after Close")

// Close writes nothing, since the format has no end. It returns the first error.
func (w *Writer) Close() error {
	err := w.printer.Err
	w.printer.Err = cmp.Or(err, errClosed)
	return err
}

func (w *Writer) header() {
	p := &w.printer
	for i, c := range p.Schema {
		p.Text = celltext.AppendComma(p.Text, i)
		w.text([]byte(c.Name))
	}
	p.Text = append(p.Text, "\r\n"...)
}

func (w *Writer) row(columns []celltext.Column, row int) {
	p := &w.printer
	for i := range columns {
		p.Text = celltext.AppendComma(p.Text, i)
		switch c := &columns[i]; {
		case c.Borrow != nil:
			w.borrowed(c, row)
		case c.Class == celltext.Nested:
			var null bool
			w.nested, null = c.Append(w.nested[:0], row)
			if !null {
				w.text(w.nested)
			}
		default:
			p.Text, _ = c.Append(p.Text, row)
		}
		p.Spill()
	}
	p.Text = append(p.Text, "\r\n"...)
}

func (w *Writer) borrowed(c *celltext.Column, row int) {
	switch cell, null := c.Borrow(row); {
	case null:
	case c.Class == celltext.Text || len(cell) == 0:
		w.text(cell)
	default:
		w.printer.Long(cell, hex.AppendEncode)
	}
}

// needsQuotes also has the separators that spreadsheets use in some countries, so that a cell is not split there.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

const formulaStarts = "=+-@\t\r"

func (w *Writer) text(cell []byte) {
	p := &w.printer
	quoted := len(cell) == 0
	for _, c := range cell {
		if needsQuotes[c] {
			quoted = true
			break
		}
	}
	if quoted {
		p.Text = append(p.Text, '"')
	}
	if len(cell) > 0 && cell[0] <= '@' && !w.Exact && strings.IndexByte(formulaStarts, cell[0]) >= 0 {
		p.Text = append(p.Text, '\'')
	}
	if !quoted {
		p.Long(cell, func(dst, piece []byte) []byte { return append(dst, piece...) })
		return
	}
	p.Long(cell, appendDoublingQuotes)
	p.Text = append(p.Text, '"')
}

func appendDoublingQuotes(dst, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		dst, text = append(dst, before...), after
		if !found {
			return dst
		}
		dst = append(dst, `""`...)
	}
}
