package datatable

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/columnar"
)

const (
	// tileRows is few enough for a tile to stay in the nearest cache, and for the next one's place to be prefetched.
	tileRows = 128
	// pageRows is a number of rows that fills whole pages in any column.
	pageRows = databuffer.PageSize / 4
)

// A columnWriter takes the place of the fixed section while a builder makes [columnar] blocks.
// The setters fill a tile of rows, as they would a page, and each column is then moved to pages of its own.
type columnWriter struct {
	offer     columnar.Offer      // nil if blocks cannot be made, or are not wanted
	values    []databuffer.Writer // by column
	blockRows int
	tile      []byte // nil while the builder makes tables
}

// prepareColumns lets the builder make blocks later, if every column is a number and its context has an offer.
func (b *Builder) prepareColumns() {
	blockBytes, offer := columnar.OfferFrom(b.ctx)
	if offer == nil || b.width == 0 || slices.ContainsFunc(b.schema, func(c Column) bool { return c.Type.plain() > TypeDouble }) {
		return
	}
	blockRows := blockBytes / b.width / pageRows * pageRows
	if blockRows == 0 { // the columns' pages would be mostly empty
		return
	}
	b.columns = columnWriter{offer: offer, values: make([]databuffer.Writer, len(b.schema)), blockRows: blockRows}
	for i := range b.columns.values {
		b.columns.values[i].Account = b.fixed.Account
	}
}

// tryColumns follows a full table. It asks only once.
func (b *Builder) tryColumns() {
	c := &b.columns
	if c.offer == nil || c.tile != nil || b.err != nil {
		return
	}
	switch taken, err := c.offer(new(columnar.Block)); {
	case err != nil:
		b.fail(err)
	case taken:
		c.tile = make([]byte, tileRows*b.width)
	default:
		c.offer = nil
	}
}

// leaveColumns emits the pending rows, and goes back to tables for good.
func (b *Builder) leaveColumns() {
	if b.columns.tile != nil && b.rows > 0 {
		b.emitColumns()
	}
	b.columns.offer, b.columns.tile = nil, nil
}

// spareTile returns the room for the next rows, which ends where the block does.
func (b *Builder) spareTile() []byte {
	return b.columns.tile[:min(tileRows, b.columns.blockRows-b.rows)*b.width]
}

// moveTile appends whole rows to the columns.
func (b *Builder) moveTile(rows []byte) {
	for i, offset := range b.offsets {
		values, size := &b.columns.values[i], b.schema[i].Type.slotSize()
		for at, left := offset, len(rows)/b.width; left > 0 && b.err == nil; {
			spare := values.BorrowSpare()
			if len(spare) == 0 {
				b.grow(values)
				continue
			}
			n := min(left, len(spare)/size)
			gatherBytes(spare[:n*size], size, rows[at:], b.width)
			values.Advance(n * size)
			at, left = at+n*b.width, left-n
		}
	}
}

var errBlockRefused = errors.New("datatable: the server took rows as columns, and then refused them")

// emitColumns is emit for a block.
func (b *Builder) emitColumns() {
	if !b.check() {
		return
	}
	block := &columnar.Block{Rows: b.rows, Columns: make([]columnar.Column, len(b.schema))}
	defer block.Release()
	for i := range block.Columns {
		column := &block.Columns[i]
		column.Values = b.columns.values[i].Finish()
		if b.nullBytes > 0 {
			column.Validity, column.Nulls = b.nulls[i].rows.validity(b.rows)
			b.nulls[i].reset()
		}
	}
	b.endBlock(b.size())
	b.nullBytes = 0
	switch taken, err := b.columns.offer(block); {
	case err != nil:
		b.fail(err)
	case !taken:
		b.fail(errBlockRefused)
	}
}

// validity returns a [columnar.Column]'s bitmap for so many rows, of which s are null.
func (s rowSet) validity(rows int) (bitmap []byte, nulls int) {
	for _, word := range s {
		nulls += bits.OnesCount64(word)
	}
	if nulls == 0 {
		return nil, 0
	}
	words := (rows + 63) / 64
	bitmap = slices.Repeat([]byte{0xFF}, 8*words)
	for i, word := range s[:min(len(s), words)] {
		binary.LittleEndian.PutUint64(bitmap[8*i:], ^word)
	}
	return bitmap, nulls
}
