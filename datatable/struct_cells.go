package datatable

import (
	"encoding/binary"
	"math"
)

// placedCells are a record's cells, sorted by type. Its numbers then go to their slots with no call and no test.
type placedCells struct {
	longs   []placed[*int64]
	doubles []placed[*float64]
	ints    []placed[*int32]
	floats  []placed[*float32]
	others  []placed[func(*Builder)]
}

// A placed is the source of a cell, with the offset of its slot in a row.
type placed[Source any] struct {
	source Source
	offset int
}

func (p *placedCells) add(c cellWriter, offset int) {
	switch {
	case c.long != nil:
		p.longs = append(p.longs, placed[*int64]{c.long, offset})
	case c.double != nil:
		p.doubles = append(p.doubles, placed[*float64]{c.double, offset})
	case c.int != nil:
		p.ints = append(p.ints, placed[*int32]{c.int, offset})
	case c.float != nil:
		p.floats = append(p.floats, placed[*float32]{c.float, offset})
	default:
		p.others = append(p.others, placed[func(*Builder)]{c.set, offset})
	}
}

// write sets every cell of b's row.
func (p *placedCells) write(b *Builder) {
	b.at = b.width // so that Finish, on another goroutine, sees a row in progress
	row := b.window[b.base:]
	for _, c := range p.longs {
		binary.BigEndian.PutUint64(row[c.offset:c.offset+8], uint64(*c.source))
	}
	for _, c := range p.doubles {
		binary.BigEndian.PutUint64(row[c.offset:c.offset+8], math.Float64bits(*c.source))
	}
	for _, c := range p.ints {
		binary.BigEndian.PutUint32(row[c.offset:c.offset+4], uint32(*c.source))
	}
	for _, c := range p.floats {
		binary.BigEndian.PutUint32(row[c.offset:c.offset+4], math.Float32bits(*c.source))
	}
	for _, c := range p.others {
		b.at = c.offset
		c.source(b)
	}
	b.at = b.width
}
