package datatable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// DefaultBlockBytes is the size at which a streaming builder cuts a block.
const DefaultBlockBytes = 1 << 20

// Options configure a [Builder]. The zero value builds one table, without a limit.
type Options struct {
	// MaxBytes limits the serialized size, summed over all blocks. A result of
	// exactly this size passes. Zero means no limit but [MaxTableBytes] a table.
	MaxBytes int64

	// Emit, if set, makes the builder stream: whenever a row brings it to
	// BlockBytes, it passes the rows so far to Emit as a table of their own.
	// Emit takes ownership of the block, even when it fails, and may block.
	Emit func(block *databuffer.Buffer) error
	// BlockBytes is the size in bytes near which a block is cut. The size is checked
	// once a page, and a row is never split. Zero means [DefaultBlockBytes].
	BlockBytes int

	// Canonical makes the bytes equal to those of Pinot's own builder, at some
	// cost in speed: equal strings always share a dictionary entry, values are
	// laid out in row order, and NaN has Java's bits. "Canonical bytes" in the
	// package's overview has the exceptions.
	Canonical bool
}

// A Builder writes a table straight into pages.
//
// Give it a row by calling one setter per column, in order, and then
// [Builder.EndRow]; or give it many with [Builder.AppendColumns]. Setters copy
// their argument and return nothing: the first mistake or limit is reported by
// EndRow and by every later call. A Builder ends with Finish or Release, and is
// not safe for concurrent use, apart from [Builder.Abandon].
type Builder struct {
	// The row in progress lies at window[base:], which is in the current page
	// of the fixed section if the row fits there, and scratch otherwise. While
	// the builder makes columns, their tile stands in for that page.
	window    []byte
	base      int
	at        int // offset in the row of the next cell
	rows      int // complete rows in this block
	fastUntil int // EndRow has nothing to do but step while rows is below this
	refused   Type
	refusedAt int
	inPage    bool
	scratch   []byte

	plan

	ctx     context.Context
	pacer   timeslice.Pacer
	paced   int // rows in this block that the pacer has counted
	options Options
	err     error

	notes      encodedNotes
	dictionary dictionary
	fixed      databuffer.Writer
	variable   databuffer.Writer
	columns    columnWriter
	sharing    []sharing    // by offset in the row, divided by 4
	remaps     []remap      // by column; nil until a Dictionary vector comes
	nulls      []nullWriter // by column; nil until a cell is null
	nullBytes  int          // of the bitmaps and their trailer
	staging    []byte       // for values that are encoded before they are written

	earlierRows  int64 // in blocks already emitted
	earlierBytes int64

	firstUsers map[*string]int       // by the first of a large vector's entries: the cell whose remap serves them
	abandoned  atomic.Pointer[error] // the cause
}

var errFinished = errors.New("datatable: Builder used after Finish or Release")

// NewBuilder returns a builder of a table with the given schema. Its pages are
// charged to the account in ctx, if there is one, and it stops within a page of
// ctx ending. Under a scheduler, it may wait there for memory or for its turn.
func NewBuilder(ctx context.Context, schema Schema, options Options) *Builder {
	options.BlockBytes = cmp.Or(options.BlockBytes, DefaultBlockBytes)
	b := &Builder{ctx: ctx, pacer: timeslice.NewPacer(ctx), options: options, plan: *planFor(schema), notes: noNotes}
	account := databuffer.AccountFrom(ctx)
	b.dictionary.entries.Account, b.fixed.Account, b.variable.Account = account, account, account

	b.scratch, b.err = make([]byte, b.width), b.invalid
	if b.hasText {
		b.sharing = make([]sharing, b.width/4)
	}
	if options.MaxBytes < 0 || options.BlockBytes < 0 {
		b.fail(fmt.Errorf("datatable: MaxBytes is %d and BlockBytes is %d, and neither can be negative", options.MaxBytes, options.BlockBytes))
	}
	if options.Emit != nil {
		b.prepareColumns()
	}
	b.openWindow()
	return b
}

// SetNotes sets the metadata and exceptions of the tables still to be made.
func (b *Builder) SetNotes(notes Notes) error {
	encoded, err := notes.encode()
	if err != nil {
		b.fail(err)
		return b.err
	}
	b.notes = encoded
	return b.err
}

// Pending returns the number of complete rows that are not yet in a table.
func (b *Builder) Pending() int { return b.rows }

// EndRow completes the row. Its error is the first thing that went wrong: a
// wrong, missing or extra cell, the size limit, the account's refusal, the
// context's end, or Emit's failure.
func (b *Builder) EndRow() error { return b.endRow((*Builder).endRowSlowly) }

// endRow takes the slow way as a parameter, since the compiler then counts the call as cheap enough to inline.
func (b *Builder) endRow(slowly func(*Builder) error) error {
	if b.at != b.width || b.rows >= b.fastUntil {
		return slowly(b)
	}
	b.base += b.at
	b.at = 0
	b.rows++
	return nil
}

func (b *Builder) endRowSlowly() error {
	b.reportRefusal()
	if b.at != b.width {
		b.failCell(b.at, errors.New("the row ended without this cell"))
	}
	return b.commitRows(1)
}

// commitRows accepts the n rows that start at base, cuts a block if one is due,
// and moves the window on.
func (b *Builder) commitRows(n int) error {
	if b.err != nil {
		return b.err
	}
	if b.rows > math.MaxInt32-n {
		b.fail(errors.New("datatable: one table cannot pass 2,147,483,647 rows, so stream the result"))
		return b.err
	}
	if b.options.Canonical {
		b.canonicalizeNaNs()
	}
	b.rows += n
	b.base += n * b.width
	b.closeWindow()
	b.pace()
	if b.check() && b.blockDue() {
		b.pacer.HandOver(b.emit)
		b.tryColumns()
	}
	b.openWindow()
	return b.err
}

// pace counts the new rows towards the end of the request's time slice.
func (b *Builder) pace() {
	if b.err != nil {
		return
	}
	err := b.pacer.Step(b.ctx, b.rows-b.paced)
	b.paced = b.rows
	if err != nil {
		b.failWaiting(err)
	}
}

// failWaiting records the failure of a wait, which may only reflect the context's end.
func (b *Builder) failWaiting(err error) {
	if errors.Is(err, b.ctx.Err()) {
		err = context.Cause(b.ctx)
	}
	b.fail(err)
}

// closeWindow hands the complete rows in the window to the fixed section.
func (b *Builder) closeWindow() {
	b.checkBounds()
	complete := b.base
	b.base, b.fastUntil = 0, 0
	rows, inPage := b.window[:complete], b.inPage
	b.window, b.inPage = b.scratch, false // a panic may come before the next window, and after the page is freed
	switch {
	case b.columns.tile != nil:
		b.moveTile(rows)
	case inPage:
		b.fixed.Advance(complete)
	default:
		put(b, &b.fixed, rows)
	}
}

func (b *Builder) openWindow() {
	b.at, b.base = 0, 0
	spare := b.fixed.BorrowSpare()
	if b.columns.tile != nil {
		spare = b.spareTile()
	}
	b.inPage = b.err == nil && !b.options.Canonical && 0 < b.width && b.width <= len(spare)
	if b.inPage {
		// The slow path takes the last row that fits, to move the window, and the one that the pacer wants.
		b.window, b.fastUntil = spare, b.rows+min(len(spare)/b.width-1, b.pacer.Slack())
	} else {
		b.window, b.fastUntil = b.scratch, 0
	}
}

// size returns the serialized size of the current block's complete rows.
func (b *Builder) size() int64 {
	return int64(headerSize+b.notes.size()+4+len(b.encodedSchema)+len(b.note)+b.nullBytes) +
		int64(b.dictionary.entries.Len()) + int64(b.rows)*int64(b.width) + int64(b.variable.Len())
}

func (b *Builder) blockDue() bool {
	if b.columns.tile != nil {
		return b.rows >= b.columns.blockRows
	}
	return b.options.Emit != nil && (b.size() >= int64(b.options.BlockBytes) || b.rows == math.MaxInt32)
}

// check applies the limits. It runs once a page, not once a cell.
func (b *Builder) check() bool {
	size := b.size()
	switch limit := b.options.MaxBytes; {
	case b.err != nil:
	case b.abandoned.Load() != nil:
		b.fail(*b.abandoned.Load())
	case b.ctx.Err() != nil:
		b.fail(context.Cause(b.ctx))
	case limit > 0 && b.earlierBytes+size > limit:
		b.fail(&SizeError{Size: b.earlierBytes + size, Limit: limit})
	case size > MaxTableBytes:
		b.fail(&SizeError{Size: size, Limit: MaxTableBytes})
	}
	return b.err == nil
}

// grow gives w a new page, if the limits allow.
func (b *Builder) grow(w *databuffer.Writer) bool {
	if !b.check() {
		return false
	}
	if b.blockDue() {
		b.fastUntil = 0
	}
	if err := w.GrowContext(b.ctx); err != nil {
		b.failWaiting(err)
	}
	return b.err == nil
}

// put writes data to one of b's sections, page by page.
func put[S string | []byte](b *Builder, w *databuffer.Writer, data S) {
	for {
		n := copy(w.BorrowSpare(), data)
		w.Advance(n)
		data = data[n:]
		if len(data) == 0 || !b.grow(w) {
			return
		}
	}
}

// refuse notes a cell that the row does not expect. It only takes a note, since
// a call would keep the setters from being inlined.
func (b *Builder) refuse(got Type) {
	if b.refused == 0 {
		b.refused, b.refusedAt, b.fastUntil = got, b.at, 0
	}
}

func (b *Builder) reportRefusal() {
	switch {
	case b.refused == 0 || b.err != nil:
	case b.refusedAt == b.width:
		b.err = fmt.Errorf("datatable: row %d, column %d: an extra cell; the schema has %d columns",
			b.earlierRows+int64(b.rows), len(b.schema), len(b.schema))
	default:
		b.err = b.cellError(b.refusedAt, fmt.Errorf("got %v, want %v", b.refused, b.schema[b.columnAt(b.refusedAt)].TypeName()))
	}
}

// refuseAs is refuse for a value that has no plain type of its own.
func (b *Builder) refuseAs(got string) {
	if b.at == b.width {
		b.refuse(TypeUnknown)
	} else {
		b.failCell(b.at, fmt.Errorf("got %s, want %s", got, b.schema[b.rule().column].TypeName()))
	}
}

func (b *Builder) columnAt(offset int) int { return int(b.rules[offset/4].column) }

func (b *Builder) cellError(offset int, cause error) error {
	return fmt.Errorf("datatable: row %d, %s: %w", b.earlierRows+int64(b.rows), b.schema.describe(b.columnAt(offset)), cause)
}

func (b *Builder) failCell(offset int, cause error) {
	if offset == b.width {
		b.refuse(TypeUnknown)
	} else if b.err == nil {
		b.fail(b.cellError(offset, cause))
	}
}

// fail records err unless something went wrong before it.
func (b *Builder) fail(err error) {
	b.reportRefusal()
	if b.err == nil {
		b.err = err
	}
	b.fastUntil = 0
}
