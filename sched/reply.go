package sched

import "github.com/tablewire/tablewire/databuffer"

// A Reply is what one response frame has to say, for a codec with a format of its own.
type Reply struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Request has only an ID if it was refused on arrival. ID 0 is about the connection.
	Request *Request
	// Body is a whole answer or a block of a stream. It is never nil, and is
	// empty after a failure, unless the result is partial. It is valid only during the call that it is given to.
	//
	// Return it, or join it to a header, but do not release it.
	Body *databuffer.Buffer
	// Last marks the request's final frame. In a stream, its Body is usually empty.
	Last bool
	// Err is why the request failed, on its last frame.
	Err error
}
