package datatable

import (
	"slices"
	"sync/atomic"

	"github.com/tablewire/tablewire/databuffer"
)

// A Table is a handle on a serialized table that has been checked and can be
// read in place, with [Read]. It follows the rules of a [databuffer.Buffer]: it
// is immutable and safe for concurrent use, each handle is released once, and
// using a released one panics.
type Table struct {
	shared atomic.Pointer[layout] // nil once released
}

// A layout is where everything lies in a table's bytes.
type layout struct {
	refs  atomic.Int32
	buf   *databuffer.Buffer
	first Table // the handle that Decode returns

	header       header
	exceptions   []Exception
	requestID    int64
	hasRequestID bool
	rowFormat
	fixed        int      // offset of the fixed section
	variable     int      // offset of the variable section
	nulls        []rowSet // by column; nil if no cell is null
	wideDecimals bool     // some decimal may be too long for a Decimal128
	dictionary   dictionaryView
}

// Decode checks a serialized table and returns a handle that shares buf's
// pages. The caller still releases buf.
//
// Every count, offset and dictionary id is checked here, in time and memory
// proportional to buf's length, so that reading a cell cannot fail. Errors wrap
// [ErrMalformed].
//
// It does not check that strings are UTF-8, and the format has no checksum.
func Decode(buf *databuffer.Buffer) (*Table, error) {
	l := &layout{buf: buf.Retain()}
	l.refs.Store(1)
	if err := l.decode(); err != nil {
		l.release()
		return nil, err
	}
	l.first.shared.Store(l)
	return &l.first, nil
}

func (t *Table) live() *layout {
	l := t.shared.Load()
	if l == nil {
		panic("datatable: Table used after Release")
	}
	return l
}

func (l *layout) release() {
	if l.refs.Add(-1) == 0 {
		l.dictionary.release()
		l.buf.Release()
	}
}

// Retain returns another handle on the same table.
func (t *Table) Retain() *Table {
	l := t.live()
	l.refs.Add(1)
	t = new(Table)
	t.shared.Store(l)
	return t
}

// Release gives up the handle. Releasing a nil Table does nothing; releasing a
// handle twice panics.
func (t *Table) Release() {
	if t == nil {
		return
	}
	l := t.shared.Swap(nil)
	if l == nil {
		panic("datatable: Table released twice")
	}
	l.release()
}

// Buffer returns a new handle on the serialized table, for the caller to release.
func (t *Table) Buffer() *databuffer.Buffer { return t.live().buf.Retain() }

// Bytes returns a contiguous copy of the serialized table.
func (t *Table) Bytes() []byte { return t.live().buf.Bytes() }

// Size returns the serialized size in bytes.
func (t *Table) Size() int { return t.live().buf.Len() }

// Rows returns the number of rows.
func (t *Table) Rows() int { return t.live().header.rows }

// HasSchema is false for a metadata-only table, and true for any other, even
// one without rows or columns.
func (t *Table) HasSchema() bool { return t.live().header.hasSchema() }

// Schema returns the columns.
func (t *Table) Schema() Schema { return slices.Clone(t.live().schema) }

// Notes returns the metadata and the exceptions. Metadata from the first key
// that this package does not know onwards is left out, because the format gives
// no way to find the end of such a value.
func (t *Table) Notes() Notes {
	l := t.live()
	notes, _ := decodeNotes(l.buf, l.header) // Decode has checked them
	return notes
}

// Exceptions returns those of [Table.Notes], at less cost.
func (t *Table) Exceptions() []Exception { return slices.Clone(t.live().exceptions) }

// RequestID returns the metadata under [KeyRequestID], if there is any.
func (t *Table) RequestID() (id int64, ok bool) {
	l := t.live()
	return l.requestID, l.hasRequestID
}

// IsNull reports whether a cell is null, in any of the format's ways to say so.
// It panics if the cell is outside the table.
func (t *Table) IsNull(row, column int) bool {
	l := t.live()
	l.checkRow(row)
	return l.nullsOf(column).has(row)
}

func (l *layout) nullsOf(column int) rowSet {
	_ = l.schema[column]
	if l.nulls == nil {
		return nil
	}
	return l.nulls[column]
}

func (l *layout) checkRow(row int) {
	if uint(row) >= uint(l.header.rows) {
		panic("datatable: row out of range")
	}
}
