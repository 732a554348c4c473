package datatable

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"math/bits"
	"sync"
	"unicode/utf8"

	"github.com/tablewire/tablewire/databuffer"
)

var errInvalidUTF8 = errors.New("the text is not valid UTF-8; binary data belongs in a BYTES column")

// A dictionary is the table's strings, in pages, and an index that finds
// repeats by comparing with those pages, so that no string is held twice.
type dictionary struct {
	entries databuffer.Writer
	count   int
	index   *stringIndex // nil until the block's first string
	slots   int          // size of index that the last block needed
	epoch   uint32       // changes whenever ids given out earlier stop being valid
}

func (d *dictionary) finish() *databuffer.Buffer {
	entries := d.entries.Finish()
	d.release()
	return entries
}

func (d *dictionary) release() {
	d.entries.Release()
	if d.index != nil {
		d.slots = min(len(d.index.slots), 2<<bits.Len(uint(d.index.used)))
		d.index.recycle()
	}
	d.index, d.count = nil, 0
	d.epoch++
}

// sharing decides whether looking for repeats pays in one column. Readers do
// not need distinct entries, and a lookup that misses costs more than the copy.
type sharing struct {
	lookups, misses uint32
	skip            uint32 // strings still to be added without a lookup
}

const (
	sharingTrial = 2048     // lookups between decisions
	sharingPause = 32 << 10 // strings skipped after a trial in which over 7/8 missed
	alwaysShared = 64       // a repeat longer than this wastes too much to risk
)

func (s *sharing) record(missed bool) {
	s.misses += boolWord(missed)
	if s.lookups++; s.lookups == sharingTrial {
		if s.misses > sharingTrial*7/8 {
			s.skip = sharingPause
		}
		s.lookups, s.misses = 0, 0
	}
}

// intern returns the dictionary id of s, for the cell at the given offset in the row.
func (b *Builder) intern(s string, cell int) uint32 {
	d := &b.dictionary
	if d.index == nil {
		if b.err != nil {
			return 0
		}
		d.index = newStringIndex(max(d.slots, minIndexSlots))
	}
	share := &b.sharing[cell/4]
	if share.skip > 0 && len(s) <= alwaysShared && s != "" {
		share.skip--
		return b.addEntry(s, cell)
	}

	hash := uint32(maphash.String(d.index.seed, s)) | 1<<31
	slot := d.index.find(s, hash)
	missed := slot.hash == 0
	if !b.options.Canonical {
		share.record(missed)
	}
	if !missed {
		return slot.id
	}
	offset := d.entries.Len() + 4
	id := b.addEntry(s, cell)
	if b.err == nil && (b.options.Canonical || d.index.used < maxIndexedStrings) {
		*slot = indexSlot{hash, id, uint32(offset), uint32(len(s))}
		if d.index.used++; d.index.used > len(d.index.slots)/2 {
			d.index = d.index.doubled()
		}
	}
	return id
}

func (b *Builder) addEntry(s string, cell int) uint32 {
	if !utf8.ValidString(s) {
		b.failCell(cell, errInvalidUTF8)
		return 0
	}
	d := &b.dictionary
	if spare := d.entries.BorrowSpare(); 4+len(s) <= len(spare) {
		binary.BigEndian.PutUint32(spare, uint32(len(s)))
		d.entries.Advance(4 + copy(spare[4:], s))
	} else {
		var length [4]byte
		binary.BigEndian.PutUint32(length[:], uint32(len(s)))
		putEntryPart(b, length[:])
		putEntryPart(b, s)
	}
	d.count++
	return uint32(d.count - 1)
}

// putEntryPart is put for the dictionary: it also shows each new page to the index.
func putEntryPart[S string | []byte](b *Builder, data S) {
	d := &b.dictionary
	for {
		n := copy(d.entries.BorrowSpare(), data)
		d.entries.Advance(n)
		if data = data[n:]; len(data) == 0 || !b.grow(&d.entries) {
			return
		}
		d.index.pages = append(d.index.pages, (*[databuffer.PageSize]byte)(d.entries.BorrowSpare()))
	}
}

const (
	minIndexSlots = 64
	// maxIndexedStrings holds the index, which no account pays for, to 4 MiB.
	maxIndexedStrings = 128 << 10
)

// A stringIndex is an open-addressing hash table, at most half full.
type stringIndex struct {
	slots []indexSlot
	used  int
	seed  maphash.Seed
	pages []*[databuffer.PageSize]byte // of the entries
}

type indexSlot struct {
	hash           uint32 // 0 marks a free slot
	id             uint32
	offset, length uint32 // in the entries
}

// indexPools has a pool for each power of two.
var indexPools [32]sync.Pool

func newStringIndex(slots int) *stringIndex {
	if x, ok := indexPools[bits.Len(uint(slots))].Get().(*stringIndex); ok {
		return x
	}
	return &stringIndex{slots: make([]indexSlot, slots), seed: maphash.MakeSeed()}
}

func (x *stringIndex) recycle() {
	clear(x.slots)
	clear(x.pages)
	x.used, x.pages = 0, x.pages[:0]
	indexPools[bits.Len(uint(len(x.slots)))].Put(x)
}

// find returns the slot that holds s, or the free one where it belongs.
func (x *stringIndex) find(s string, hash uint32) *indexSlot {
	mask := uint32(len(x.slots) - 1)
	for i := hash; ; i++ {
		slot := &x.slots[i&mask]
		if slot.hash == 0 || slot.hash == hash && int(slot.length) == len(s) && x.holds(slot.offset, s) {
			return slot
		}
	}
}

// holds reports whether s is what the entries have at offset.
func (x *stringIndex) holds(offset uint32, s string) bool {
	for s != "" {
		stored := x.pages[offset/databuffer.PageSize][offset%databuffer.PageSize:]
		n := min(len(stored), len(s))
		if string(stored[:n]) != s[:n] {
			return false
		}
		s, offset = s[n:], offset+uint32(n)
	}
	return true
}

func (x *stringIndex) doubled() *stringIndex {
	bigger := newStringIndex(2 * len(x.slots))
	bigger.used, bigger.seed, bigger.pages = x.used, x.seed, append(bigger.pages, x.pages...)
	mask := uint32(len(bigger.slots) - 1)
	for _, slot := range x.slots {
		if slot.hash != 0 {
			i := slot.hash
			for bigger.slots[i&mask].hash != 0 {
				i++
			}
			bigger.slots[i&mask] = slot
		}
	}
	x.recycle()
	return bigger
}
