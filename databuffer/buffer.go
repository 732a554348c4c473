package databuffer

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tablewire/tablewire/internal/pagetrack"
)

// A Buffer is a handle on an immutable sequence of bytes, held in segments of
// at most [PageSize]. Any number of goroutines may read through one handle
// until it is released. Using it after that panics.
type Buffer struct {
	chain atomic.Pointer[chain] // nil once released
}

// newBuffer takes over one reference on c. Handles are never pooled, so a
// stale one cannot reach another owner's bytes.
func newBuffer(c *chain) *Buffer {
	b := new(Buffer)
	b.chain.Store(c)
	return b
}

func (b *Buffer) live() *chain {
	c := b.chain.Load()
	if c == nil {
		panic("databuffer: Buffer used after Release")
	}
	return c
}

// Wrap returns a buffer over data, which is not copied and must not change
// afterwards. Nobody is charged for it until [Buffer.MoveTo].
func Wrap(data []byte) *Buffer { return Adopt(nil, data) }

// Adopt is like [Wrap] for bytes that come in pieces or that must be given
// back. If free is not nil, it runs once, when the last handle on any of the
// bytes is released.
//
// If a handle is forgotten, free never runs.
func Adopt(free func(), pieces ...[]byte) *Buffer {
	c := newChain(len(pieces))
	blk := &block{free: free, charge: new(charge)}
	blk.refs.Store(1)
	if free != nil {
		blk.trace = pagetrack.Taken()
	}
	for _, piece := range pieces {
		for data := range slices.Chunk(piece, PageSize) {
			c.share(data, blk)
		}
	}
	blk.charge.bytes = int64(c.size())
	blk.release(new(refunds))
	return newBuffer(c)
}

// Join returns the concatenation of parts, which shares their pages. The caller
// still releases the parts.
func Join(parts ...*Buffer) *Buffer {
	segments := 0
	for _, part := range parts {
		segments += len(part.live().segments)
	}
	c := newChain(segments)
	for _, part := range parts {
		for _, s := range part.live().segments {
			c.share(s.data, s.block)
		}
	}
	return newBuffer(c)
}

// Len returns the number of bytes in b.
func (b *Buffer) Len() int { return b.live().size() }

// Retain returns another handle on the same bytes.
func (b *Buffer) Retain() *Buffer {
	c := b.live()
	c.refs.Add(1)
	return newBuffer(c)
}

// Release gives up the handle. A page is refunded and recycled when its last
// handle is released. Releasing a nil Buffer does nothing; releasing a handle
// twice panics.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	c := b.chain.Swap(nil)
	if c == nil {
		panic("databuffer: Buffer released twice")
	}
	c.release()
}

// Slice returns a new handle on the bytes from start up to end. It holds only
// the pages that it covers. Like a slice expression, it panics on a bad range.
func (b *Buffer) Slice(start, end int) *Buffer {
	source := b.live()
	if start < 0 || start > end || end > source.size() {
		panic(fmt.Sprintf("databuffer: slice [%d:%d] of a Buffer of %d bytes", start, end, source.size()))
	}
	if start == end {
		return newBuffer(newChain(0))
	}
	first, skip := source.locate(start)
	last, _ := source.locate(end - 1)
	c := newChain(last - first + 1)
	for _, s := range source.segments[first : last+1] {
		c.share(s.data[skip:len(s.data)-max(0, s.end-end)], s.block)
		skip = 0
	}
	return newBuffer(c)
}
