package datatable

import (
	"encoding/binary"
	"math"
	"strings"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
)

// A dictionaryView finds a decoded table's strings by id.
type dictionaryView struct {
	*entryIndex // nil if there are no entries
	buf         *databuffer.Buffer
	start, end  int

	// One copy of the section backs every string handed out, so that reading
	// strings costs no more than the dictionary, however often ids repeat.
	copyOnce sync.Once
	text     string
	// joined holds a copy of each borrowed entry that straddles segments, by id, for the same reason.
	joined sync.Map
}

type entryIndex struct {
	entries []entry
	runs    []entryRun
}

// An entryRun is a contiguous piece of the section in which entries begin.
type entryRun struct {
	data  []byte
	start int
}

type entry struct {
	run    uint32
	offset uint16 // of the length prefix, in the run
	length uint16 // or straddles
}

// straddles marks an entry that does not end within its run.
const straddles = math.MaxUint16

var entryIndexPool = sync.Pool{New: func() any { return new(entryIndex) }}

func (d *dictionaryView) decode(p *parser) {
	d.buf, d.start, d.end = p.buf, p.at, p.end
	if p.at == p.end {
		return
	}
	count := p.count(4)
	if count == 0 {
		return
	}
	d.entryIndex = entryIndexPool.Get().(*entryIndex)
	d.entries = resize(d.entries, count)
	for id := 0; id < count && p.err == nil; {
		data := p.run(p.at)
		data = data[:min(len(data), p.end-p.at)]
		run := uint32(len(d.runs))
		d.runs = append(d.runs, entryRun{data, p.at})

		at := 0
		for ; id < count && at+4 <= len(data); id++ {
			length := binary.BigEndian.Uint32(data[at:])
			if length > uint32(len(data)-at-4) {
				break
			}
			d.entries[id] = entry{run, uint16(at), uint16(length)}
			at += 4 + int(length)
		}
		p.skip(at)
		if id < count {
			d.entries[id] = entry{run, uint16(at), straddles}
			p.skip(int(p.int32()))
			id++
		}
	}
}

func (d *dictionaryView) release() {
	if x := d.entryIndex; x != nil {
		d.entryIndex = nil
		clear(x.runs)
		x.runs = x.runs[:0]
		entryIndexPool.Put(x)
	}
}

func (d *dictionaryView) count() int {
	if d.entryIndex == nil {
		return 0
	}
	return len(d.entries)
}

// locate returns where an entry's text lies in the table.
func (d *dictionaryView) locate(id uint32) (offset, length int) {
	e := d.entries[id]
	prefix := d.runs[e.run].start + int(e.offset)
	if e.length != straddles {
		return prefix + 4, int(e.length)
	}
	c := cursor{buf: d.buf}
	return prefix + 4, int(c.uint32At(prefix))
}

func (d *dictionaryView) borrow(id uint32) []byte {
	if e := d.entries[id]; e.length != straddles {
		end := int(e.offset) + 4 + int(e.length)
		return d.runs[e.run].data[e.offset+4 : end : end]
	}
	joined, ok := d.joined.Load(id)
	if !ok {
		c := cursor{buf: d.buf}
		joined, _ = d.joined.LoadOrStore(id, c.borrowAt(d.locate(id)))
	}
	return joined.([]byte)
}

func (d *dictionaryView) string(id uint32) string {
	d.copyOnce.Do(func() {
		var text strings.Builder
		text.Grow(d.end - d.start)
		for at := d.start; at < d.end; at = d.start + text.Len() {
			run := d.buf.BorrowAt(at)
			text.Write(run[:min(len(run), d.end-at)])
		}
		d.text = text.String()
	})
	offset, length := d.locate(id)
	return d.text[offset-d.start:][:length]
}
