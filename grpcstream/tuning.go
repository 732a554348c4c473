package grpcstream

import (
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
)

// ServerTuning tunes a server for large responses: a 512 KiB write buffer,
// where gRPC's own takes a system call for every two pages. A connection has
// that buffer only while it is writing.
//
// A connection whose reader is stuck keeps the buffer, and no account pays for it. Options
// that follow these override them.
func ServerTuning() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.WriteBufferSize(512 << 10)}
}

// WritevOption sends responses from their pages straight to the kernel, where gRPC would
// first copy them into its write buffer. It takes the place of [ServerTuning].
//
// It turns that buffer off, and leaves the gathering of writes to the listener. So it is for a server
// without TLS that serves a service's Listener, around a plain TCP or Unix one. Any other
// server still works, but makes a system call for each small piece of a response.
// The server's other services have their writes copied and gathered, as before.
func WritevOption() grpc.ServerOption { return grpc.WriteBufferSize(0) }

// DialTuning tunes a connection for large responses: fixed flow-control
// windows of a few blocks, a larger read buffer, and receive buffers that are
// not zeroed before they are overwritten. A [Client] works without them, more slowly.
func DialTuning() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(4 << 20),
		grpc.WithStaticConnWindowSize(16 << 20),
		grpc.WithReadBufferSize(256 << 10),
		experimental.WithBufferPool(new(framePool)),
	}
}

// frameSize is the most data that gRPC accepts in one HTTP/2 frame.
const frameSize = 16 << 10

// A framePool serves buffers for data frames, and leaves other sizes to gRPC's pool.
type framePool struct{ frames sync.Pool }

func (p *framePool) Get(length int) *[]byte {
	if length <= frameSize/4 || length > frameSize {
		return mem.DefaultBufferPool().Get(length)
	}
	frame, ok := p.frames.Get().(*[]byte)
	if !ok {
		frame = new(make([]byte, frameSize))
	}
	*frame = (*frame)[:length]
	return frame
}

func (p *framePool) Put(buffer *[]byte) {
	if cap(*buffer) == frameSize {
		p.frames.Put(buffer)
	} else {
		mem.DefaultBufferPool().Put(buffer)
	}
}
