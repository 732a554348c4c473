package databuffer

import (
	"iter"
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

var chainPool = sync.Pool{New: func() any { return new(chain) }}

func newChain() *chain {
	c := chainPool.Get().(*chain)
	c.refs.Store(1)
	return c
}

func (c *chain) size() int {
	if len(c.segments) == 0 {
		return 0
	}
	return c.segments[len(c.segments)-1].end
}

// add appends a segment that owns a reference already taken on blk.
func (c *chain) add(data []byte, blk *block) {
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
	low, high := 0, len(c.segments)-1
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

// blocks yields each foreign block once, and each page once per run of segments.
func (c *chain) blocks() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		var previous *block
		foreign := make(map[*block]bool)
		for _, s := range c.segments {
			if s.block == previous || foreign[s.block] {
				continue
			}
			if previous = s.block; s.block.page == nil {
				foreign[s.block] = true
			}
			if !yield(s.block) {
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
	for _, s := range c.segments {
		s.block.release(&back)
	}
	back.flush()
	clear(c.segments)
	c.segments = c.segments[:0]
	chainPool.Put(c)
}
