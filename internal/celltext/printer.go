package celltext

import (
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

const (
	// flushBytes is how much text gathers before it is written. A server ends its time slices at those writes.
	flushBytes = 32 << 10
	// longCell is the most of one text or bytes cell that is spelled at a time.
	longCell = 8 << 10
	// maxEmptyRows limits a result with no columns. Its rows take no room in a table, so a few bytes can claim billions.
	maxEmptyRows = 1 << 16
)

// A paper has room for the text between two writes, and for a label and a draft that begin within that.
type paper [flushBytes + len(half{}) + len(draft{})]byte

var papers = sync.Pool{New: func() any { return new(paper) }}

// A Printer writes the tables of one result as text. Each format supplies only a header and a [Format].
type Printer struct {
	Out   io.Writer
	Style Style
	// Text is what has not been written yet. Formats append to it.
	Text []byte
	// Schema is the first table's, or nil before there is one.
	Schema datatable.Schema
	// Seen is the schema of all tables together.
	Seen datatable.Schema
	// Rows counts those that have been printed.
	Rows int64
	// Err is the first failure, after which nothing is written.
	Err error

	sheet *sheet
}

// Print writes table's rows. Before the first table's it calls begin, which may append a header.
func (p *Printer) Print(table *datatable.Table, begin func() *Format) error {
	if p.Err != nil || !table.HasSchema() {
		return p.Err
	}
	paper := papers.Get().(*paper)
	p.Text = paper[:0]
	defer func() {
		p.Text = nil
		papers.Put(paper)
	}()
	if p.Schema == nil {
		p.Schema, p.Seen = table.Schema(), table.Schema()
		p.sheet = newSheet(p, begin())
	}
	var columns []Column
	columns, p.Err = p.open(table)
	p.sheet.print(columns, table.Rows())
	return p.Flush()
}

func (p *Printer) open(table *datatable.Table) (_ []Column, err error) {
	p.Seen, err = p.Seen.Combine(table.Schema())
	if err != nil {
		return nil, err
	}
	if rows := p.Rows + int64(table.Rows()); len(p.Schema) == 0 && rows > maxEmptyRows {
		return nil, fmt.Errorf("%d rows with no columns are over the limit of %d", rows, maxEmptyRows)
	}
	return OpenAll(table, p.Schema, p.Style)
}

// Spill writes the text if enough has gathered.
func (p *Printer) Spill() {
	if len(p.Text) >= flushBytes {
		_ = p.Flush() // it stays in Err
	}
}

// Flush writes the text.
func (p *Printer) Flush() error {
	if p.Err == nil && len(p.Text) > 0 {
		_, p.Err = p.Out.Write(p.Text)
	}
	p.Text = p.Text[:0]
	return p.Err
}

// Append appends a cell of any length, a piece at a time. No piece ends inside a character.
func (p *Printer) Append(cell []byte, how Escaping) {
	p.Text = append(p.Text, how.Open...)
	for len(cell) > longCell && p.Err == nil {
		end := longCell
		for end > longCell-utf8.UTFMax && !utf8.RuneStart(cell[end]) {
			end--
		}
		p.Text, cell = how.Spell(p.Text, cell[:end]), cell[end:]
		p.Spill()
	}
	if p.Err == nil {
		p.Text = append(how.Spell(p.Text, cell), how.Close...)
	}
}
