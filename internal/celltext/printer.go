package celltext

import (
	"encoding/hex"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/valyala/bytebufferpool"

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

// A Printer writes the tables of one result as text. Each format supplies only its punctuation.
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
}

// Print calls begin before the first table's rows, and row for each row, and writes all that they appended.
func (p *Printer) Print(table *datatable.Table, begin func(), row func(columns []Column, row int)) error {
	if p.Err != nil || !table.HasSchema() {
		return p.Err
	}
	scratch := bytebufferpool.Get()
	p.Text = scratch.B
	defer func() {
		scratch.B, p.Text = p.Text, nil
		bytebufferpool.Put(scratch)
	}()
	if p.Schema == nil {
		p.Schema, p.Seen = table.Schema(), table.Schema()
		begin()
	}
	var columns []Column
	columns, p.Err = p.open(table)
	for i, rows := 0, table.Rows(); i < rows && p.Err == nil; i++ {
		row(columns, i)
		p.Rows++
		p.Spill()
	}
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

// Long appends a cell of any length with spell, a piece at a time. No piece ends inside a character.
func (p *Printer) Long(cell []byte, spell func(dst, piece []byte) []byte) {
	for len(cell) > longCell && p.Err == nil {
		end := longCell
		for end > longCell-utf8.UTFMax && !utf8.RuneStart(cell[end]) {
			end--
		}
		p.Text, cell = spell(p.Text, cell[:end]), cell[end:]
		p.Spill()
	}
	if p.Err == nil {
		p.Text = spell(p.Text, cell)
	}
}

// JSON appends a cell as a JSON value.
func (p *Printer) JSON(c *Column, row int) {
	if c.Borrow == nil {
		p.Text = c.AppendJSON(p.Text, row)
	} else if cell, null := c.Borrow(row); null {
		p.Text = append(p.Text, "null"...)
	} else {
		spell := appendEscaped[[]byte]
		if c.Class == Word {
			spell = hex.AppendEncode
		}
		p.Text = append(p.Text, '"')
		p.Long(cell, spell)
		p.Text = append(p.Text, '"')
	}
	p.Spill()
}
