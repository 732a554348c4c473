// Package celltext spells a table's cells, for the JSON form, CSV and the terminal.
//
// [Open] picks a column's spelling once. Its [Class] says what quoting the text needs. A [Printer] writes
// whole rows in a [Format], through the sheet in sheet.go. The draft*.go files are its fast paths.
package celltext

import (
	"encoding/hex"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/retype"
	"github.com/tablewire/tablewire/internal/timetext"
)

// A Class says what a column's text can contain.
type Class uint8

// The classes.
const (
	Literal Class = iota // an integer or a boolean
	Real                 // a number, NaN, Infinity or -Infinity
	Word                 // only letters, digits and + - . :
	Text                 // anything
	Nested               // JSON on one line
)

// A Style chooses between two spellings of a plain TIMESTAMP or BIG_DECIMAL.
type Style bool

// The styles.
const (
	Stored   Style = false // milliseconds, and Java's spelling, which keeps a negative scale
	Readable Style = true  // RFC 3339, and no exponent
)

// A Column spells one column's cells. It is fastest when rows come in order.
type Column struct {
	// Append appends the cell in the given row, or reports that it is null.
	Append func(dst []byte, row int) (_ []byte, null bool)

	class Class
	// draft fills drafts with the cells from the given row on.
	draft func(drafts []draft, row int, style *draftStyle)
	// borrow is set for text, and for bytes, whose class is Word. It gives the cell as it is stored.
	borrow func(row int) (_ datatable.Borrowed, null bool)
}

type opener func(table *datatable.Table, index int) (Column, error)

// Open returns the column at index, which c describes. It is valid until table is released.
func Open(table *datatable.Table, index int, c datatable.Column, style Style) (Column, error) {
	return openerOf(c, style)(table, index)
}

// OpenAll opens every column. The spellings are those of schema, which may be that of an earlier block.
func OpenAll(table *datatable.Table, schema datatable.Schema, style Style) ([]Column, error) {
	viewed, err := retype.To(table, schema)
	if err != nil {
		return nil, err
	}
	columns := make([]Column, len(schema))
	for i, c := range schema {
		columns[i], err = Open(viewed, i, c, style)
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func openerOf(c datatable.Column, style Style) opener {
	switch l := c.Logical; {
	case l.Kind == datatable.KindDate:
		return drafted(Word, appendDate, draftDates)
	case l.Kind == datatable.KindTimestamp:
		return timestamps(l.Unit, l.Zone != "")
	case l.Kind == datatable.KindTime || l.Kind == datatable.KindDuration:
		return spelled(Word, func(dst []byte, ticks int64) []byte { return timetext.AppendClock(dst, ticks, l.Unit) })
	case l.Kind == datatable.KindUint64:
		return spelled(Literal, func(dst []byte, v uint64) []byte { return strconv.AppendUint(dst, v, 10) })
	case l.Kind == datatable.KindDecimal, c.Type == datatable.TypeBigDecimal && style == Readable:
		return openPlainDecimals
	case c.Type == datatable.TypeTimestamp && style == Readable:
		return timestamps(time.Millisecond, true)
	default:
		return openers[c.Type]
	}
}

var openers = [...]opener{
	datatable.TypeInt:        drafted(Literal, appendInteger[int32], draftIntegers),
	datatable.TypeLong:       drafted(Literal, appendInteger[int64], draftIntegers),
	datatable.TypeFloat:      spelled(Real, appendFloat),
	datatable.TypeDouble:     spelled(Real, appendDouble),
	datatable.TypeBoolean:    spelled(Literal, strconv.AppendBool),
	datatable.TypeTimestamp:  drafted(Literal, appendInteger[int64], draftIntegers),
	datatable.TypeString:     openText,
	datatable.TypeJSON:       openText,
	datatable.TypeBytes:      openBytes,
	datatable.TypeUUID:       spelled(Word, appendUUID),
	datatable.TypeBigDecimal: large(Word, appendDecimal),
	datatable.TypeMap:        nested(appendMap),
	datatable.TypeObject:     nested(appendObject),
	datatable.TypeUnknown:    spelled(Literal, strconv.AppendBool), // any type reads a column of nulls

	datatable.TypeIntArray:        nested(array(appendInteger[int32])),
	datatable.TypeLongArray:       nested(array(appendInteger[int64])),
	datatable.TypeFloatArray:      nested(array(realElement(appendFloat))),
	datatable.TypeDoubleArray:     nested(array(realElement(appendDouble))),
	datatable.TypeBooleanArray:    nested(array(strconv.AppendBool)),
	datatable.TypeTimestampArray:  nested(array(appendInteger[int64])),
	datatable.TypeStringArray:     nested(array(AppendString[string])),
	datatable.TypeBytesArray:      nested(array(quoted(hex.AppendEncode))),
	datatable.TypeUUIDArray:       nested(array(quoted(appendUUID))),
	datatable.TypeBigDecimalArray: nested(array(quoted(appendDecimal))),
}

func timestamps(unit time.Duration, instant bool) opener {
	return spelled(Word, func(dst []byte, t time.Time) []byte { return timetext.AppendTimestamp(dst, t, unit, instant) })
}

func openPlainDecimals(table *datatable.Table, index int) (Column, error) {
	c, err := drafted(Word, appendDecimal128, draftDecimals)(table, index)
	if err == nil {
		return c, nil
	}
	// Some value has more than 38 digits.
	return large(Word, func(dst []byte, d datatable.Decimal) []byte { return append(dst, d.PlainString()...) })(table, index)
}

func openBytes(table *datatable.Table, index int) (Column, error) {
	cells, err := openBatch(datatable.ReadBorrowed, table, index, sheetRows)
	c := cells.column(Word, func(dst []byte, data datatable.Borrowed) []byte { return hex.AppendEncode(dst, data) }, draftBytes)
	c.borrow = cells.at
	return c, err
}

func spelled[T datatable.Value](class Class, spell func([]byte, T) []byte) opener {
	return drafted(class, spell, draftEach(class, spell))
}

// drafted is spelled with a faster drafter, which must agree with spell.
func drafted[T datatable.Value](class Class, spell func([]byte, T) []byte, fill drafter[T]) opener {
	return func(table *datatable.Table, index int) (Column, error) {
		cells, err := openBatch(datatable.Read[T], table, index, sheetRows)
		return cells.column(class, spell, fill), err
	}
}

func nested[T datatable.Value](spell func([]byte, T) []byte) opener { return large(Nested, spell) }

// large reads and spells one cell at a time, since each may take much memory and time.
func large[T datatable.Value](class Class, spell func([]byte, T) []byte) opener {
	return func(table *datatable.Table, index int) (Column, error) {
		cells, err := openBatch(datatable.Read[T], table, index, 1)
		c := cells.column(class, spell, nil)
		c.draft = draftNone
		return c, err
	}
}
