package databuffer

import (
	"fmt"
	"io"
	"iter"
	"net"
	"sync"
)

// BorrowSegments yields b's segments in order. They are read-only, and valid
// until b is released.
func (b *Buffer) BorrowSegments() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		// The loop's body may release b, so look at the handle each time round.
		for i, n := 0, len(b.live().segments); i < n; i++ {
			if !yield(b.live().segments[i].data) {
				return
			}
		}
	}
}

// BorrowAt returns the bytes from offset to the end of the segment that holds
// it, or nil if offset is outside b. They are read-only, and valid until b is
// released.
func (b *Buffer) BorrowAt(offset int) []byte {
	c := b.live()
	if offset < 0 || offset >= c.size() {
		return nil
	}
	i, within := c.locate(offset)
	return c.segments[i].data[within:]
}

// Bytes returns a contiguous copy of b.
func (b *Buffer) Bytes() []byte {
	c := b.live()
	out := make([]byte, 0, c.size())
	for _, s := range c.segments {
		out = append(out, s.data...)
	}
	return out
}

// ReadAt implements [io.ReaderAt]. For an [io.Reader], use [io.NewSectionReader].
func (b *Buffer) ReadAt(p []byte, offset int64) (int, error) {
	c := b.live()
	if offset < 0 {
		return 0, fmt.Errorf("databuffer: read at negative offset %d", offset)
	}
	n := 0
	if offset < int64(c.size()) {
		for i, skip := c.locate(int(offset)); i < len(c.segments) && n < len(p); i, skip = i+1, 0 {
			n += copy(p[n:], c.segments[i].data[skip:])
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// A gather is scratch space for one vectored write. net.Buffers consumes the
// slice that it is given, so pending is a view on storage.
type gather struct {
	storage [1024][]byte // the kernel takes no more in one call
	pending net.Buffers
}

var gatherPool = sync.Pool{New: func() any { return new(gather) }}

// WriteTo implements [io.WriterTo]. A TCP or Unix connection gets the segments
// through writev; any other writer gets one Write for each.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	g := gatherPool.Get().(*gather)
	defer gatherPool.Put(g)

	var total int64
	for segments := b.live().segments; len(segments) > 0; {
		count := min(len(segments), len(g.storage))
		for i, s := range segments[:count] {
			g.storage[i] = s.data
		}
		g.pending = g.storage[:count]
		n, err := g.pending.WriteTo(w)
		clear(g.storage[:count])
		total += n
		if err != nil {
			return total, err
		}
		if total < int64(segments[count-1].end) {
			return total, io.ErrShortWrite
		}
		segments = segments[count:]
	}
	return total, nil
}
