package datatable

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
)

// A cursor reads at any offset of a buffer and remembers the last segment, so
// that nearby reads need no search. Its caller has checked the bounds.
type cursor struct {
	buf    *databuffer.Buffer
	window []byte
	start  int // offset of window
}

// run returns the contiguous bytes from offset on.
func (c *cursor) run(offset int) []byte {
	if uint(offset-c.start) >= uint(len(c.window)) {
		c.window, c.start = c.buf.BorrowAt(offset), offset
	}
	return c.window[offset-c.start:]
}

func (c *cursor) copyTo(dst []byte, offset int) {
	for len(dst) > 0 {
		run := c.run(offset)
		n := copy(dst, run[:max(1, len(run))]) // past the end, panic rather than spin
		dst, offset = dst[n:], offset+n
	}
}

func (c *cursor) uint32At(offset int) uint32 {
	if run := c.run(offset); len(run) >= 4 {
		return binary.BigEndian.Uint32(run)
	}
	var word [4]byte
	c.copyTo(word[:], offset)
	return binary.BigEndian.Uint32(word[:])
}

func (c *cursor) uint64At(offset int) uint64 {
	if run := c.run(offset); len(run) >= 8 {
		return binary.BigEndian.Uint64(run)
	}
	return uint64(c.uint32At(offset))<<32 | uint64(c.uint32At(offset+4))
}

// borrowAt returns n bytes in place, or a copy if they straddle segments.
func (c *cursor) borrowAt(offset, n int) []byte {
	if run := c.run(offset); len(run) >= n {
		return run[:n:n]
	}
	return c.cloneAt(nil, offset, n)
}

// cloneAt copies n bytes, into reuse if it has room.
func (c *cursor) cloneAt(reuse []byte, offset, n int) []byte {
	out := resize(reuse, n)
	c.copyTo(out, offset)
	return out
}

// resize returns a non-nil slice of n elements, in s's array if it has room.
func resize[T any](s []T, n int) []T {
	if s == nil {
		return make([]T, n)
	}
	return slices.Grow(s[:0], n)[:n]
}

// A parser reads untrusted bytes in sequence. After its first error it returns
// zeros, so callers check once, at the end.
type parser struct {
	cursor
	where   string
	at, end int
	err     error
}

func (p *parser) failf(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%w: %s: %s", ErrMalformed, p.where, fmt.Sprintf(format, args...))
	}
}

// skip steps over n bytes and reports whether they were there.
func (p *parser) skip(n int) bool {
	if p.err == nil && (n < 0 || n > p.end-p.at) {
		p.failf("%d bytes are needed at byte %d, but %d are left", n, p.at, p.end-p.at)
	}
	if p.err != nil {
		return false
	}
	p.at += n
	return true
}

func (p *parser) int32() int32 {
	if !p.skip(4) {
		return 0
	}
	return int32(p.uint32At(p.at - 4))
}

func (p *parser) int64() int64 {
	if !p.skip(8) {
		return 0
	}
	return int64(p.uint64At(p.at - 8))
}

// count reads a number of items, and refuses more than the bytes left can hold.
func (p *parser) count(minItemSize int) int {
	n := int(p.int32())
	if n < 0 || n > (p.end-p.at)/minItemSize {
		p.failf("a count of %d at byte %d does not fit in the %d bytes left", n, p.at-4, p.end-p.at)
		return 0
	}
	return n
}

func (p *parser) borrow(n int) []byte {
	if !p.skip(n) {
		return nil
	}
	return p.borrowAt(p.at-n, n)
}

func (p *parser) borrowString() []byte { return p.borrow(int(p.int32())) }

func (p *parser) string() string { return string(p.borrowString()) }
