// Package tablecsv writes tables as CSV, in the form of RFC 4180, with a header row.
//
// A null is an empty field, and an empty string is "". Bytes are in hex, times in
// RFC 3339, and decimals have no exponent. Arrays, maps and objects are JSON.
package tablecsv

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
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
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{printer: celltext.Printer{Out: w, Style: celltext.Readable}}
}

// Write adds table's rows, after the header if they are the first. After an error, every call returns that error.
func (w *Writer) Write(table *datatable.Table) error { return w.printer.Print(table, w.begin) }

var errClosed = errors.New("tablecsv: Writer used after Close")

// Close writes nothing, since the format has no end. It returns the first error.
func (w *Writer) Close() error {
	err := w.printer.Err
	w.printer.Err = cmp.Or(err, errClosed)
	return err
}

func (w *Writer) begin() *celltext.Format {
	p := &w.printer
	for i, c := range p.Schema {
		p.Text = celltext.AppendComma(p.Text, i)
		p.Append([]byte(c.Name), w.escape([]byte(c.Name)))
	}
	p.Text = append(p.Text, "\r\n"...)
	return &celltext.Format{
		Close: "\r\n", Escaped: `"`, Separators: ",;", Leading: formulaStarts, Escape: w.escape, EscapeNested: w.escape,
	}
}

// needsQuotes also has the separators that spreadsheets use in some countries, so that a cell is not split there.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

const formulaStarts = "=+-@\t\r"

func (w *Writer) escape(cell []byte) celltext.Escaping {
	quoted := len(cell) == 0 || slices.ContainsFunc(cell, func(c byte) bool { return needsQuotes[c] })
	formula := len(cell) > 0 && !w.Exact && cell[0] <= '@' && strings.IndexByte(formulaStarts, cell[0]) >= 0
	switch {
	case quoted && formula:
		return celltext.Escaping{Open: `"'`, Close: `"`, Spell: appendDoublingQuotes}
	case quoted:
		return celltext.Escaping{Open: `"`, Close: `"`, Spell: appendDoublingQuotes}
	case formula:
		return celltext.Escaping{Open: "'", Spell: celltext.Verbatim}
	default:
		return celltext.Escaping{Spell: celltext.Verbatim}
	}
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
