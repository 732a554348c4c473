package datatable

import (
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
)

const (
	minIndexedStrings = 16
	// bucketsPerString keeps the table sparse, since a second probe is a mispredicted branch.
	bucketsPerString = 8
	// maxIndexedStrings holds the index, which no account pays for, to 4 MiB.
	maxIndexedStrings = 64 << 10
	maxInlineKey      = maxThreeWords
)

// A key stands for a string in the index. Together with its length, it is the
// whole of a short one, which is then found without a call or a second memory
// access. For a longer one it is the hash, and the offset in the entries.
type key struct{ first, middle, last uint64 }

// A stringIndex is an open-addressing hash table. Its seeds are random, so data cannot be made to collide.
// The buckets are small and the strings lie close together, so that both stay in cache beside the pages.
type stringIndex struct {
	buckets []uint32 // a position in strings plus one, or 0
	strings []indexedString
	seed    key
	pages   []*[databuffer.PageSize]byte // of the entries
}

type indexedString struct {
	key
	length, id uint32
}

// indexPools has a pool for each power of two.
var indexPools [bits.UintSize]sync.Pool

// newStringIndex returns an index with room for at least n strings.
func newStringIndex(n int) *stringIndex {
	class := bits.Len(uint(max(n, minIndexedStrings) - 1))
	if x, ok := indexPools[class].Get().(*stringIndex); ok {
		return x
	}
	return &stringIndex{
		buckets: make([]uint32, bucketsPerString<<class), strings: make([]indexedString, 0, 1<<class),
		seed: key{rand.Uint64(), rand.Uint64(), rand.Uint64()},
	}
}

func (x *stringIndex) forget() {
	clear(x.buckets)
	x.strings = x.strings[:0]
}

func (x *stringIndex) recycle() {
	x.forget()
	clear(x.pages)
	x.pages = x.pages[:0]
	indexPools[bits.Len(uint(cap(x.strings)-1))].Put(x)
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

// bucket returns the one that a hash, or a later probe from it, points to.
func (x *stringIndex) bucket(i uint) *uint32 { return &x.buckets[i&uint(len(x.buckets)-1)] }

// add puts s in a free bucket.
func (x *stringIndex) add(bucket *uint32, s indexedString) {
	x.strings = append(x.strings, s)
	*bucket = uint32(len(x.strings))
}

// is reports whether s is the short string with that key.
func (s *indexedString) is(k key, length int) bool {
	return (s.first^k.first)|(s.middle^k.middle)|(s.last^k.last)|uint64(s.length^uint32(length)) == 0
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
	bigger := newStringIndex(2 * cap(x.strings))
	bigger.seed, bigger.pages = x.seed, append(bigger.pages, x.pages...)
	for _, s := range x.strings {
		i := uint(s.first)
		if s.length <= maxInlineKey {
			i = x.hashInline(s.key)
		}
		for *bigger.bucket(i) != 0 {
			i++
		}
		bigger.add(bigger.bucket(i), s)
	}
	x.recycle()
	return bigger
}
