package datatable

import (
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
)

const (
	minIndexSlots = 64
	// A small index is kept sparse, since a second probe is a mispredicted branch. A large one must stay in cache.
	sparseSlots = 16 << 10
	// maxIndexedStrings holds the index, which no account pays for, to 4 MiB.
	maxIndexedStrings = 64 << 10
	maxInlineKey      = maxThreeWords
)

// A key stands for a string in the index. Together with its length, it is the
// whole of a short one, which is then found without a call or a second memory
// access. For a longer one it is the hash, and the offset in the entries.
type key struct{ first, middle, last uint64 }

// A stringIndex is an open-addressing hash table. Its seeds are random, so data cannot be made to collide.
type stringIndex struct {
	slots []indexSlot
	used  int
	seed  key
	pages []*[databuffer.PageSize]byte // of the entries
}

type indexSlot struct {
	key
	size uint32 // the length plus one; 0 marks a free slot
	id   uint32
}

// indexPools has a pool for each power of two.
var indexPools [bits.UintSize]sync.Pool

func newStringIndex(slots int) *stringIndex {
	if x, ok := indexPools[bits.Len(uint(slots))].Get().(*stringIndex); ok {
		return x
	}
	return &stringIndex{slots: make([]indexSlot, slots), seed: key{rand.Uint64(), rand.Uint64(), rand.Uint64()}}
}

func (x *stringIndex) recycle() {
	clear(x.slots)
	clear(x.pages)
	x.used, x.pages = 0, x.pages[:0]
	indexPools[bits.Len(uint(len(x.slots)))].Put(x)
}

// slotsFor returns the size of an index for n strings.
func slotsFor(n int) int {
	enough := 1 << bits.Len(uint(max(n, 1)-1))
	return max(minIndexSlots, min(8*enough, sparseSlots), 2*enough)
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func (x *stringIndex) hashInline(k key) uint {
	return uint(fold(fold(k.first^x.seed.first, k.last^x.seed.last)^k.middle, x.seed.middle|1))
}

// hashLong takes 32 bytes at a time. On text of ordinary length, package maphash spends more on its calls.
func (x *stringIndex) hashLong(s string) uint64 {
	n, seed := uint(len(s)), &x.seed
	left, right := seed.middle^uint64(n), seed.middle
	for at := uint(0); at+32 < n; at += 32 {
		left = fold(wordAt(s, at)^seed.first, wordAt(s, at+8)^left)
		right = fold(wordAt(s, at+16)^seed.last, wordAt(s, at+24)^right)
	}
	left = fold(wordAt(s, max(n, 32)-32)^seed.first, wordAt(s, n-24)^left)
	right = fold(wordAt(s, n-16)^seed.last, wordAt(s, n-8)^right)
	return fold(left^right, seed.middle|1)
}

// slot returns the one that a hash, or a later probe from it, points to.
func (x *stringIndex) slot(i uint) *indexSlot { return &x.slots[i&uint(len(x.slots)-1)] }

// is reports whether the slot has a short string.
func (s *indexSlot) is(k key, length int) bool {
	return (s.first^k.first)|(s.middle^k.middle)|(s.last^k.last)|uint64(s.size^uint32(length+1)) == 0
}

// findLong returns the slot that holds a longer string, or the free one where it belongs.
// It also returns the key to store, were s added at offset.
func (x *stringIndex) findLong(s string, offset int) (key, *indexSlot) {
	k := key{first: x.hashLong(s), last: uint64(offset)}
	for i := uint(k.first); ; i++ {
		slot := x.slot(i)
		if slot.size == 0 || slot.first == k.first && int64(slot.size) == int64(len(s))+1 && x.holds(uint32(slot.last), s) {
			return k, slot
		}
	}
}

// holds reports whether s is what the entries have at offset.
func (x *stringIndex) holds(offset uint32, s string) bool {
	if stored := x.pages[offset/databuffer.PageSize][offset%databuffer.PageSize:]; len(s) <= len(stored) {
		return string(stored[:len(s)]) == s
	}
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
	for _, slot := range x.slots {
		if slot.size == 0 {
			continue
		}
		i := uint(slot.first)
		if slot.size <= maxInlineKey+1 {
			i = bigger.hashInline(slot.key)
		}
		for bigger.slot(i).size != 0 {
			i++
		}
		*bigger.slot(i) = slot
	}
	x.recycle()
	return bigger
}
