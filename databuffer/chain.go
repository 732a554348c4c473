package databuffer

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

// A segment is a non-empty window on a block.
type segment struct {
	data  []byte
	block *block
	end   int // offset in the chain just past data
}

// A chain is the list of segments that handles share. Chains are pooled: at 40
// bytes a segment, a fresh list would cost 0.25% of the payload.
type chain struct {
	refs     atomic.Int32
	segments []segment
}

// chainPools has a pool for each power of two of capacity. In a single pool,
// short buffers would take the long lists, and long ones regrow the short.
var chainPools [bits.UintSize]sync.Pool

const minChainSegments = 4

func chainClass(segments int) int { return bits.Len(uint(max(segments, minChainSegments) - 1)) }

// newChain returns an empty chain with room for the given number of segments.
func newChain(segments int) *chain {
	class := chainClass(segments)
	c, ok := chainPools[class].Get().(*chain)
	if !ok {
		c = &chain{segments: make([]segment, 0, 1<<class)}
	}
	c.refs.Store(1)
	return c
}

// recycle pools c, which nobody holds and whose segments own no references any more.
func (c *chain) recycle() {
	clear(c.segments)
	c.segments = c.segments[:0]
	chainPools[chainClass(cap(c.segments))].Put(c)
}

// reserve makes room for one more segment.
func (c *chain) reserve() {
	if len(c.segments) == cap(c.segments) {
		spare := newChain(len(c.segments) + 1)
		c.segments, spare.segments = append(spare.segments, c.segments...), c.segments
		clear(spare.segments)
		spare.segments = spare.segments[:0]
		spare.release()
	}
}

func (c *chain) size() int {
	if len(c.segments) == 0 {
		return 0
	}
	return c.segments[len(c.segments)-1].end
}

// add appends a segment that owns a reference already taken on blk.
func (c *chain) add(data []byte, blk *block) {
	c.reserve()
	c.segments = append(c.segments, segment{data[:len(data):len(data)], blk, c.size() + len(data)})
}

// share appends a segment with a reference of its own on blk.
func (c *chain) share(data []byte, blk *block) {
	blk.refs.Add(1)
	c.add(data, blk)
}

// locate returns the index of the segment that holds offset, and offset's
// position in it. The offset must be within the chain.
func (c *chain) locate(offset int) (index, within int) {
	// No segment is larger than a page and most are full, so the search starts just short of its goal.
	low, high := offset/PageSize, offset/PageSize
	for step := 1; c.segments[high].end <= offset; step *= 2 {
		low, high = high+1, min(high+step, len(c.segments)-1)
	}
	for low < high {
		if mid := int(uint(low+high) / 2); c.segments[mid].end <= offset {
			low = mid + 1
		} else {
			high = mid
		}
	}
	s := &c.segments[low]
	return low, len(s.data) - (s.end - offset)
}

// blocks yields each block once.
func (c *chain) blocks() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		seen := make(map[*block]bool)
		for _, s := range c.segments {
			if seen[s.block] {
				continue
			}
			if s.block.refs.Load() > 1 { // or else this is its only segment
				seen[s.block] = true
			}
			if !yield(s.block) {
				return
			}
		}
	}
}

// unshared yields the blocks that no other chain holds.
func (c *chain) unshared() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		held := make(map[*block]int32)
		for _, s := range c.segments {
			held[s.block]++
		}
		for blk, refs := range held {
			if blk.refs.Load() == refs && !yield(blk) {
				return
			}
		}
	}
}

func (c *chain) release() {
	if c.refs.Add(-1) > 0 {
		return
	}
	var back refunds
	// The pool is a stack, so the next writer gets these pages in the same order. That
	// tends to be the order of their addresses, in which they are copied fastest.
	for _, s := range slices.Backward(c.segments) {
		s.block.release(&back)
	}
	back.flush()
	c.recycle()
}
