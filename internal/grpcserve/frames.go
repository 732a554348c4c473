package grpcserve

import "golang.org/x/net/http2"

// A handling is what becomes of one of gRPC's writes.
type handling uint8

const (
	direct  handling = iota // it goes straight to the socket
	queued                  // it is gathered with the next ones
	flushed                 // it is queued, and gRPC waits until it has left
)

// A frameWatch follows the HTTP/2 frames in gRPC's writes, from the first on. It never reads
// a frame's data, which is seldom in cache.
type frameWatch struct {
	opaque     bool // there is a write buffer or TLS above, so writes do not begin with frames
	unbuffered bool
	goingAway  bool
	dataLeft   int // of the frame in progress
}

const frameHeaderSize = 9

func (w *frameWatch) see(p []byte) handling {
	switch {
	case w.opaque:
		return direct
	case w.dataLeft > 0:
		w.dataLeft -= len(p)
		return queued
	}
	kind, length := http2.FrameData, 0
	if len(p) >= frameHeaderSize {
		kind, length = http2.FrameType(p[3]), int(p[0])<<16|int(p[1])<<8|int(p[2])
	}
	w.goingAway = w.goingAway || kind == http2.FrameGoAway
	switch {
	case kind == http2.FrameData && len(p) == frameHeaderSize && length > 0:
		// Only a writer with no buffer sends a header ahead of its data.
		w.unbuffered, w.dataLeft = true, length
		return queued
	case !w.unbuffered:
		w.opaque = len(p) != frameHeaderSize+length
		return direct
	case w.goingAway:
		// gRPC closes the socket soon after it has written the last stream's end, so that must really have left.
		return flushed
	default:
		return queued
	}
}
