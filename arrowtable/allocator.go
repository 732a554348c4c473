package arrowtable

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// heap is for memory that must be zeroed, or must stay readable after arrow-go has released it.
var heap = memory.NewGoAllocator()

// A recycler is an allocator for the columns of a stream's batches. It does not zero them.
type recycler struct{}

const (
	minRecycled, maxRecycled = 1 << 10, 2 * batchBytes
	// With eight sizes to each power of two, a buffer wastes at most an eighth, which no account sees.
	classBits = 3
)

var recycled [bits.UintSize << classBits]sync.Pool

func classOf(size int) (class, capacity int) {
	shift := bits.Len(uint(size-1)) - 1 - classBits
	steps := (size-1)>>shift + 1
	return shift<<classBits + steps, steps << shift
}

func (recycler) Allocate(size int) []byte {
	if size < minRecycled || size > maxRecycled {
		return make([]byte, size)
	}
	class, capacity := classOf(size)
	if buffer, ok := recycled[class].Get().(*[]byte); ok {
		return (*buffer)[:size]
	}
	return make([]byte, size, capacity)
}

func (r recycler) Reallocate(size int, old []byte) []byte {
	buffer := r.Allocate(size)
	copy(buffer, old)
	r.Free(old)
	return buffer
}

func (recycler) Free(buffer []byte) {
	if size := cap(buffer); minRecycled <= size && size <= maxRecycled {
		if class, capacity := classOf(size); capacity == size {
			recycled[class].Put(&buffer)
		}
	}
}
