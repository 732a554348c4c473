package tcpconn

import (
	"math/bits"

	"github.com/valyala/bytebufferpool"
)

// scratchPools hold 8, 16, 32 and 64 KiB. With one pool for all sizes, a slow
// peer could hold a large buffer while it is charged for a small one.
var scratchPools [4]bytebufferpool.Pool

// A scratch holds a frame that is too large to decode in place.
type scratch struct {
	*bytebufferpool.ByteBuffer
	pool *bytebufferpool.Pool // nil if it is too large to keep
}

// newScratch returns size bytes, which is over bufferSize, that begin with a copy of start.
func newScratch(start []byte, size int) scratch {
	class := bits.Len(uint(size-1) / (2 * bufferSize))
	if class >= len(scratchPools) {
		return scratch{ByteBuffer: &bytebufferpool.ByteBuffer{B: append(make([]byte, 0, size), start...)[:size]}}
	}
	s := scratch{scratchPools[class].Get(), &scratchPools[class]}
	if cap(s.B) < size {
		s.B = make([]byte, 0, 2*bufferSize<<class)
	}
	s.B = append(s.B, start...)[:size]
	return s
}

// release ends the life of s.B. It does nothing to the zero value.
func (s scratch) release() {
	if s.pool != nil {
		s.pool.Put(s.ByteBuffer)
	}
}
