package datatable

import (
	"cmp"
	"encoding/json"
	"fmt"
)

func (l *layout) decode() (err error) {
	l.header, err = decodeHeader(l.buf)
	if err != nil {
		return err
	}
	note := findNote(l.buf, l.header)
	if err = l.checkNotes(&note); err != nil || !l.header.hasSchema() {
		return err
	}
	p := l.header.parser(l.buf, schemaSection)
	l.rowFormat, err = decodeFormat(&p, &note)
	if err != nil {
		return err
	}
	if len(l.schema) != l.header.columns {
		p.failf("%d columns, but the header says %d", len(l.schema), l.header.columns)
		return p.err
	}
	l.fixed, l.variable = l.header.start(fixedSection), l.header.start(variableSection)

	p = l.header.parser(l.buf, dictionarySection)
	l.dictionary.decode(&p)
	if p.err != nil {
		return p.err
	}
	c := checker{layout: l, values: l.header.parser(l.buf, variableSection), unclaimed: l.header.lengths[variableSection]}
	if err := c.checkTrailer(); err != nil {
		return err
	}
	return cmp.Or(c.checkCells(), l.checkNotNull())
}

// A checker proves that every slot of a table can be followed.
type checker struct {
	*layout
	values parser
	// unclaimed is what is left of the variable section. Values never share
	// bytes, and holding them to that keeps checking and reading linear.
	unclaimed int
}

// seek moves to offset in the variable section, and reports whether that is inside it.
func (c *checker) seek(offset int) bool {
	p := &c.values
	p.at, p.end = c.variable, c.variable+c.header.lengths[variableSection]
	return p.skip(offset)
}

// claim counts what has been read since the seek to offset.
func (c *checker) claim(offset int) {
	p := &c.values
	c.unclaimed -= p.at - c.variable - offset
	if p.err == nil && c.unclaimed < 0 {
		p.failf("values overlap")
	}
}

func (c *checker) checkTrailer() error {
	p := c.header.parser(c.buf, fixedSection)
	rows := c.header.rows
	trailer := int64(p.end-p.at) - int64(rows)*int64(c.width)
	if trailer == 0 {
		return nil
	}
	if trailer != 8*int64(len(c.schema)) {
		p.failf("%d bytes do not hold %d rows of %d bytes", p.end-p.at, rows, c.width)
		return p.err
	}
	p.skip(rows * c.width)
	for column := range c.schema {
		offset, length := int(p.int32()), int(p.int32())
		if length == 0 {
			continue
		}
		if c.seek(offset) && c.values.skip(length) {
			bitmap := c.values // a copy, since it escapes, and a table without nulls should not pay for that
			bitmap.at, bitmap.end = bitmap.at-length, bitmap.at
			*c.nullsFor(column) = decodeNulls(&bitmap, rows)
			c.values = bitmap
		}
		c.claim(offset)
		if c.values.err != nil {
			return fmt.Errorf("%w, in the null bitmap of %s", c.values.err, c.schema.describe(column))
		}
	}
	return nil
}

func (c *checker) nullsFor(column int) *rowSet {
	if c.nulls == nil {
		c.nulls = make([]rowSet, len(c.schema))
	}
	return &c.nulls[column]
}

// checkCells goes through the rows in batches, which stay in cache while one
// column after another is checked.
func (c *checker) checkCells() error {
	var columns []int
	for i, column := range c.schema {
		if t := column.Type.plain(); t > TypeBoolean {
			columns = append(columns, i) // any bits make a number or a boolean
		}
	}
	if len(columns) == 0 {
		return nil
	}
	var batch [slotBatch]uint64
	fixed := cursor{buf: c.buf}
	for first := 0; first < c.header.rows; first += len(batch) {
		slots := batch[:min(len(batch), c.header.rows-first)]
		for _, column := range columns {
			c.slotsOf(column).load(&fixed, slots, first)
			if row, ok := c.checkColumn(column, slots, first); !ok {
				return fmt.Errorf("%w, in row %d, %s", c.values.err, row, c.schema.describe(column))
			}
		}
	}
	return nil
}

func (c *checker) checkColumn(column int, slots []uint64, first int) (badRow int, ok bool) {
	t, nulls := c.schema[column].Type.plain(), c.nullsOf(column)
	// Our own placeholders are valid, so nulls seldom need the slow way.
	if c.allValid(t, slots) {
		return 0, true
	}
	for i, slot := range slots {
		row := first + i
		offset, n := splitRef(slot)
		switch {
		case nulls.has(row): // its placeholder need not be valid
		case t == TypeString:
			c.checkID(uint32(slot))
		case t == TypeUnknown, n == 0 && (t == TypeMap || t == TypeObject || t == TypeUUID || t == TypeBigDecimal):
			c.nullsFor(column).add(row)
		default:
			if c.seek(offset) {
				c.checkValue(&c.values, t, n)
			}
			c.claim(offset)
		}
		if c.values.err != nil {
			return row, false
		}
	}
	return 0, true
}

// allValid is the quick way through the commonest columns. When it returns
// false, the slow way finds the fault, if there is one.
func (c *checker) allValid(t Type, slots []uint64) bool {
	if t == TypeString {
		var highest uint64
		for _, id := range slots {
			highest = max(highest, id)
		}
		return highest < uint64(c.dictionary.count())
	}
	size, least, most := uint64(elementSize(t)), uint64(0), uint64(MaxTableBytes)
	switch {
	case t == TypeBigDecimal:
		size, least, most = 1, minDecimalSize, maxDecimalSize
	case t == TypeUUID:
		size, least, most = 1, uint64(len(UUID{})), uint64(len(UUID{}))
	case size == 0:
		return false
	}
	var furthest, total, excess uint64
	for _, slot := range slots {
		length := uint64(uint32(slot)) * size
		furthest, total, excess = max(furthest, slot>>32+length), total+length, max(excess, length-least)
	}
	if excess > most-least || furthest > uint64(c.header.lengths[variableSection]) || total > uint64(c.unclaimed) {
		return false
	}
	c.unclaimed -= int(total)
	c.wideDecimals = c.wideDecimals || t == TypeBigDecimal && least+excess > maxSize128
	return true
}

// elementSize returns the bytes per element of a type whose elements can have any bits, or 0.
func elementSize(t Type) int {
	switch t {
	case TypeBytes:
		return 1
	case TypeIntArray, TypeFloatArray, TypeBooleanArray:
		return 4
	case TypeLongArray, TypeDoubleArray:
		return 8
	default:
		return 0
	}
}

func (c *checker) checkID(id uint32) {
	if uint64(id) >= uint64(c.dictionary.count()) {
		c.values.where = sectionNames[dictionarySection]
		c.values.failf("there is no id %d among its %d entries", int32(id), c.dictionary.count())
	}
}

// checkValue steps over a value whose slot says n.
func (c *checker) checkValue(p *parser, t Type, n int) {
	if n < 0 || n > (p.end-p.at)/max(1, elementSize(t)) {
		p.failf("a length of %d does not fit in the %d bytes left", n, p.end-p.at)
		return
	}
	switch t {
	case TypeUUID, TypeBigDecimal:
		if t == TypeUUID && n != len(UUID{}) || n < minDecimalSize {
			p.failf("a %v cannot be %d bytes", t, n)
		} else if n > maxDecimalSize {
			p.failf("a decimal of %d bytes is over the limit of %d", n, maxDecimalSize)
		}
		c.wideDecimals = c.wideDecimals || n > maxSize128
		p.skip(n)
	case TypeObject:
		p.skip(4)
		p.skip(n)
	case TypeMap:
		p.end = p.at + n
		checkMap(p)
	case TypeStringArray:
		for ; n > 0 && p.err == nil; n-- {
			c.checkID(uint32(p.int32()))
		}
	case TypeBytesArray:
		c.checkElements(p, TypeBytes, n)
	case TypeUUIDArray:
		c.checkElements(p, TypeUUID, n)
	case TypeBigDecimalArray:
		c.checkElements(p, TypeBigDecimal, n)
	default:
		p.skip(n * elementSize(t))
	}
}

func (c *checker) checkElements(p *parser, element Type, n int) {
	for ; n > 0 && p.err == nil; n-- {
		c.checkValue(p, element, int(p.int32()))
	}
}

func checkMap(p *parser) {
	for n := p.count(8); n > 0 && p.err == nil; n-- {
		if key, value := p.borrowString(), p.borrowString(); !json.Valid(value) {
			p.failf("the value of map key %.80q is not JSON", key)
		}
	}
}
