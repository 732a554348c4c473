package datatable

import (
	"errors"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
)

// Finish returns the serialized table and ends the builder, whether or not it
// succeeds. A streaming builder returns the rows not yet emitted, which may be none.
//
// In a table larger than a page, the header, the schema and the notes are charged to no
// account.
func (b *Builder) Finish() (*databuffer.Buffer, error) {
	if b.at != 0 {
		// Another goroutine may be in the middle of that row.
		b.betweenRows()
		b.Abandon(nil)
		return nil, b.err
	}
	defer b.Release()
	if !b.betweenRows() {
		return nil, b.err
	}
	b.closeWindow()
	b.leaveColumns()
	table := b.cut()
	return table, b.err
}

// Flush emits the pending rows now, if there are any, so that a slow producer's
// client need not wait for a full block. It does nothing unless b streams.
func (b *Builder) Flush() error {
	if b.betweenRows() && b.options.Emit != nil && b.rows > 0 {
		b.closeWindow()
		b.pacer.HandOver(b.emit)
		b.openWindow()
	}
	return b.err
}

// Release discards the pending rows and ends the builder. It does nothing after
// Finish, so it can be deferred.
//
// Only the goroutine that uses b may call it, because setters do not check that their page
// is still theirs. To stop a builder from elsewhere, cancel its context or call
// [Builder.Abandon].
func (b *Builder) Release() {
	b.fail(errFinished)
	b.openWindow() // which leaves the page
	b.dictionary.release()
	b.fixed.Release()
	b.variable.Release()
	for i := range b.columns.values {
		b.columns.values[i].Release()
	}
}

// Abandon ends a builder that another goroutine may still be using, and is the
// only method that is safe then. That goroutine gets cause, or an error of the
// builder's if cause is nil, within a page of rows. The pages are refunded now,
// but left to the garbage collector, so Release is cheaper where it is safe.
func (b *Builder) Abandon(cause error) {
	stored := &errFinished
	if cause != nil {
		stored = new(cause)
	}
	if b.abandoned.CompareAndSwap(nil, stored) {
		b.dictionary.entries.Abandon()
		b.fixed.Abandon()
		b.variable.Abandon()
		for i := range b.columns.values {
			b.columns.values[i].Abandon()
		}
	}
}

// betweenRows fails the builder if a row is half made, and reports whether all is well.
func (b *Builder) betweenRows() bool {
	b.reportRefusal()
	if b.at != 0 {
		b.failCell(min(b.at, b.offsets[len(b.offsets)-1]), errors.New("the row was begun, but EndRow was not called"))
	}
	return b.err == nil
}

func (b *Builder) emit() {
	if b.columns.tile != nil {
		b.emitColumns()
		if !b.notes.hasExceptions() { // which only a table can carry, if an empty one
			return
		}
	}
	block := b.cut()
	if block == nil {
		return
	}
	b.openWindow() // Emit may panic
	if err := b.options.Emit(block); err != nil {
		b.fail(err)
	}
}

// cut turns the rows so far into a table and starts an empty block. It returns
// nil if the builder has failed.
func (b *Builder) cut() *databuffer.Buffer {
	size := b.size()
	if !b.check() || !b.writeNulls() {
		return nil
	}
	h := header{rows: b.rows, columns: len(b.schema), lengths: [...]int{
		exceptionsSection: len(b.notes.exceptions),
		dictionarySection: 4 + b.dictionary.entries.Len(),
		schemaSection:     len(b.encodedSchema),
		fixedSection:      b.fixed.Len(),
		variableSection:   b.variable.Len(),
	}}
	b.endBlock(size)
	if size <= databuffer.PageSize {
		// Charging last means that an account with room for the rows has room for the table.
		return b.charged(b.compact(h))
	}
	head := b.appendHead(make([]byte, 0, headerSize+len(b.notes.exceptions)+4), h)
	return joinAndRelease(databuffer.Wrap(head), b.dictionary.finish(), databuffer.Wrap(b.encodedSchema),
		b.fixed.Finish(), b.variable.Finish(), databuffer.Adopt(nil, b.notes.metadata, b.note))
}

// endBlock counts the pending rows, which take size bytes, as sent.
func (b *Builder) endBlock(size int64) {
	b.earlierRows += int64(b.rows)
	b.earlierBytes += size
	b.rows, b.paced = 0, 0
}

// appendHead appends all that comes before the dictionary's entries.
func (b *Builder) appendHead(out []byte, h header) []byte {
	return appendInt(append(h.appendTo(out), b.notes.exceptions...), b.dictionary.count)
}

// pageWriters holds empty writers that have no account.
var pageWriters = sync.Pool{New: func() any { return new(databuffer.Writer) }}

// compact moves a small table into one page, since it would pin three that are mostly empty.
func (b *Builder) compact(h header) *databuffer.Buffer {
	page := pageWriters.Get().(*databuffer.Writer)
	_ = page.Grow() // only an account can refuse this, or a write
	page.Advance(len(b.appendHead(page.BorrowSpare()[:0], h)))
	moveSection(page, &b.dictionary.entries)
	b.dictionary.release()
	_, _ = page.Write(b.encodedSchema)
	moveSection(page, &b.fixed)
	moveSection(page, &b.variable)
	_, _ = page.Write(b.notes.metadata)
	_, _ = page.Write(b.note)
	table := page.Finish()
	pageWriters.Put(page)
	return table
}

// moveSection copies a section of at most one segment to page, and empties it.
func moveSection(page, section *databuffer.Writer) {
	if section.Len() == 0 {
		section.Release()
		return
	}
	written := section.Finish()
	defer written.Release()
	_, _ = page.Write(written.BorrowAt(0))
}

// charged takes a table of one page, and returns it charged. It returns nil if the account refuses.
func (b *Builder) charged(table *databuffer.Buffer) (kept *databuffer.Buffer) {
	defer func() {
		if kept != table {
			table.Release() // also if the account panics
		}
	}()
	if table.MoveTo(b.fixed.Account) == nil {
		return table
	}
	// Another request has taken the room that the sections left, and only a writer can wait for more.
	if err := b.fixed.GrowContext(b.ctx); err != nil {
		b.failWaiting(err)
		return nil
	}
	_, _ = b.fixed.Write(table.BorrowAt(0))
	return b.fixed.Finish()
}

// writeNulls appends the bitmaps to the variable section and the trailer that
// points to them to the fixed section, if any cell is null.
func (b *Builder) writeNulls() bool {
	if b.nullBytes == 0 {
		return true
	}
	b.nullBytes = 0
	for i := range b.nulls {
		nulls := &b.nulls[i]
		b.putUint32(&b.fixed, uint32(b.variable.Len()))
		b.staging = nulls.appendTo(b.staging[:0])
		b.putUint32(&b.fixed, uint32(len(b.staging)))
		put(b, &b.variable, b.staging)
		nulls.reset()
	}
	return b.err == nil
}
