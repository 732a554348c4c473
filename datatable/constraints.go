package datatable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

var errNotNull = errors.New("the column is NotNull, and the cell is null")

// Combine widens the builder's schema to take rows of another too, as [Schema.Combine] does.
func (b *Builder) Combine(schema Schema) error {
	combined, err := b.schema.Combine(schema)
	if err != nil {
		b.fail(err)
	} else {
		b.setSchema(combined)
	}
	return b.err
}

// adoptLogical gives the builder's columns the logical types of another table's, whose names do not matter.
func (b *Builder) adoptLogical(source Schema) {
	var adopted Schema
	for i, c := range source {
		own := b.schema[i]
		switch logical, agree := own.Logical.combine(c.Logical); {
		case own.Type != c.Type || logical == own.Logical && agree:
		case !agree:
			b.failCell(b.offsets[i], fmt.Errorf("got %v, want %v", c.Logical, own.Logical))
		default:
			if adopted == nil {
				adopted = slices.Clone(b.schema)
			}
			adopted[i].Logical = logical
		}
	}
	if adopted != nil {
		b.setSchema(adopted)
	}
}

// setSchema changes only logical types, so every slot stays where it is.
func (b *Builder) setSchema(schema Schema) {
	switch p := planFor(schema); {
	case p.invalid != nil:
		b.fail(p.invalid)
	case b.err != nil:
	case b.rows > 0 && !slices.EqualFunc(b.schema, schema, holdsAllOf):
		b.rewrite(p)
	default:
		b.plan = *p
	}
}

// holdsAllOf reports whether every value of a column stays valid as it is when its logical type changes.
func holdsAllOf(was, now Column) bool {
	_, _, bounded := now.Logical.bounds()
	return was.Logical == now.Logical || !bounded && now.Type != TypeBigDecimal
}

// rewrite appends the pending rows again under a new plan, which checks their ranges and gives decimals its scale.
func (b *Builder) rewrite(p *plan) {
	if !b.betweenRows() {
		return
	}
	b.closeWindow()
	b.leaveColumns()
	rows, bytes := b.earlierRows, b.earlierBytes
	pending := b.cut()
	defer pending.Release()
	b.plan, b.earlierRows, b.earlierBytes = *p, rows, bytes
	b.openWindow()
	if b.err != nil {
		return
	}
	table, err := Decode(pending)
	if err != nil {
		b.fail(err)
		return
	}
	defer table.Release()
	_ = b.AppendRange(table, 0, table.Rows()) // it stays in b.err
}

// checkBounds looks at the complete rows in the window. Doing so once a page keeps the integers' setters inlined.
func (b *Builder) checkBounds() {
	for _, cell := range b.bounded {
		column := b.rules[cell/4].column
		logical, narrow := b.schema[column].Logical, b.expects[cell] == TypeInt
		least, most, _ := logical.bounds()
		for at := cell; at < b.base; at += b.width {
			v := int64(int32(binary.BigEndian.Uint32(b.window[at:])))
			if !narrow {
				v = int64(binary.BigEndian.Uint64(b.window[at:]))
			}
			if v < least || v > most {
				row := b.earlierRows + int64(b.rows-b.base/b.width+at/b.width)
				b.fail(fmt.Errorf("datatable: row %d, %s: %d is out of range for %v", row, b.schema.describe(int(column)), v, logical))
				return
			}
		}
	}
}

// checkNotNull refuses a decoded table that has a null where its schema promises none.
func (l *layout) checkNotNull() error {
	for column, nulls := range l.nulls {
		if len(nulls) > 0 && l.schema[column].NotNull {
			return fmt.Errorf("%w: %s is not-null, and has a null", ErrMalformed, l.schema.describe(column))
		}
	}
	return nil
}
