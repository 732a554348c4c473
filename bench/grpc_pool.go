package main

import (
	"math/bits"
	"sync"

	"google.golang.org/grpc/experimental"
)

// gRPC's protobuf codec always takes the default pool, which may only be replaced at start-up.
func init() { experimental.SetDefaultBufferPool(new(messagePool)) }

// A messagePool keeps buffers by power of two, and does not zero them. gRPC's
// own has no size between 32 KiB and 1 MiB, and zeroes all of a buffer that it lends.
type messagePool struct{ classes [bits.UintSize]sync.Pool }

func (p *messagePool) Get(length int) *[]byte {
	buffer, ok := p.classes[sizeClass(length)].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 1<<sizeClass(length)))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *messagePool) Put(buffer *[]byte) {
	if class := sizeClass(cap(*buffer)); cap(*buffer) == 1<<class {
		p.classes[class].Put(buffer)
	}
}
