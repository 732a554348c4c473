package datatable

import (
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/tablewire/tablewire/databuffer"
)

var errInvalidUTF8 = errors.New("the text is not valid UTF-8; binary data belongs in a BYTES column")

// A dictionary is the table's strings, in pages, and an index that finds repeats.
type dictionary struct {
	entries databuffer.Writer
	count   int
	index   *stringIndex // nil until the block's first string
	indexed int          // strings in the last block's index
	empty   uint32       // the id of "" plus one, or 0
	touched byte         // keeps the compiler from dropping the loads of fillStrings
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
		d.indexed = len(d.index.strings)
		d.index.recycle()
	}
	d.index, d.count, d.empty = nil, 0, 0
	d.epoch++
}

// sharing decides whether looking for repeats pays in one column. Readers do
// not need distinct entries, and a lookup that misses costs more than the copy.
type sharing struct {
	lookups, misses uint32
	skip            uint32 // strings still to be added without a lookup
	pause           uint32 // the last skip, which doubles while trials keep failing
}

const (
	sharingTrial       = 2048 // lookups between decisions
	minPause, maxPause = 32 << 10, 4 << 20
	worthwhileBytes    = 6  // what a lookup must save on average, unless half of them hit
	alwaysShared       = 64 // a repeat longer than this wastes too much to risk
)

// recordMiss also ends a trial, so that a hit need only be counted.
func (s *sharing) recordMiss(length int) {
	s.misses++
	s.lookups++
	if s.lookups < sharingTrial {
		return
	}
	lookups, hits := int64(s.lookups), int64(s.lookups-s.misses)
	if 2*hits < lookups && hits*int64(4+length) < lookups*worthwhileBytes {
		s.pause = min(max(2*s.pause, minPause), maxPause)
	} else {
		s.pause = 0
	}
	s.lookups, s.misses, s.skip = 0, 0, s.pause
}

// intern returns the dictionary id of s, for the cell at the given offset in the row.
func (b *Builder) intern(s string, cell int) uint32 {
	share, index := &b.sharing[uint(cell)/4], b.dictionary.index
	var k key
	switch n := uint(len(s)); {
	case index == nil:
		return b.internFirst(s, cell)
	case share.skip > 0 && n-1 < alwaysShared: // which the empty string is not
		share.skip--
		return b.addEntry(s, cell)
	case n > maxInlineKey:
		return b.internLong(s, cell)
	case n >= 8:
		k = threeWords(s)
	case n >= 4:
		k.first = twoHalves(s)
	case n > 0:
		k.first = threeBytes(s)
	}
	for i := index.hashInline(k); ; i++ {
		bucket := index.bucket(i)
		if *bucket == 0 {
			return b.addIndexed(s, cell, k, bucket)
		}
		if known := &index.strings[*bucket-1]; known.is(k, len(s)) {
			share.lookups++
			return known.id
		}
	}
}

func (b *Builder) internFirst(s string, cell int) uint32 {
	if b.err != nil {
		return 0
	}
	b.dictionary.index = newStringIndex(b.dictionary.indexed + 1)
	return b.intern(s, cell)
}

func (b *Builder) internLong(s string, cell int) uint32 {
	d := &b.dictionary
	hash := d.index.hashLong(s)
	for i := uint(hash); ; i++ {
		bucket := d.index.bucket(i)
		if *bucket == 0 {
			return b.addIndexed(s, cell, key{first: hash, last: uint64(d.entries.Len() + 4)}, bucket)
		}
		known := &d.index.strings[*bucket-1]
		if known.first == hash && int64(known.length) == int64(len(s)) && d.index.holds(uint32(known.last), s) {
			b.sharing[uint(cell)/4].lookups++
			return known.id
		}
	}
}

// internEmpty is intern for a null's placeholder.
func (b *Builder) internEmpty(cell int) uint32 {
	if b.dictionary.empty == 0 {
		b.dictionary.empty = b.intern("", cell) + 1
	}
	return b.dictionary.empty - 1
}

func (b *Builder) addIndexed(s string, cell int, k key, bucket *uint32) uint32 {
	d := &b.dictionary
	if !b.options.Canonical {
		b.sharing[cell/4].recordMiss(len(s))
	}
	id := b.addEntry(s, cell)
	if b.err != nil {
		return id
	}
	d.index.add(bucket, indexedString{k, uint32(len(s)), id})
	switch indexed := len(d.index.strings); {
	case indexed == maxIndexedStrings && !b.options.Canonical:
		d.index.forget() // recent strings are the likelier to come again
	case indexed == cap(d.index.strings):
		d.index = d.index.doubled()
	}
	return id
}

func (b *Builder) addEntry(s string, cell int) uint32 {
	d := &b.dictionary
	if spare := d.entries.BorrowSpare(); len(spare) >= len(shortEntry{}) && uint(len(s)-1) < maxEightWords && (*shortEntry)(spare).set(s) {
		d.entries.Advance(4 + len(s))
		d.count++
		return uint32(d.count - 1)
	}
	return b.addAnyEntry(s, cell)
}

func (b *Builder) addAnyEntry(s string, cell int) uint32 {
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
		data = data[n:]
		if len(data) == 0 || !b.grow(&d.entries) {
			return
		}
		d.index.pages = append(d.index.pages, (*[databuffer.PageSize]byte)(d.entries.BorrowSpare()))
	}
}
