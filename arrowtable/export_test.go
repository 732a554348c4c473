package arrowtable

import "github.com/apache/arrow-go/v18/arrow/memory"

// SoilRecycler fills a few buffers of each size with stale, as an earlier result would.
func SoilRecycler(stale byte) {
	for size := minRecycled; size <= 256<<10; size += size / 16 {
		var buffers [8][]byte
		for i := range buffers {
			buffers[i] = recycler{}.Allocate(size)
			memory.Set(buffers[i][:cap(buffers[i])], stale)
		}
		for _, buffer := range buffers {
			recycler{}.Free(buffer)
		}
	}
}
