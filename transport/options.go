package transport

import (
	"time"

	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// Limits bound what one peer can cost a server. The zero value has the defaults.
type Limits struct {
	// MaxRequestBytes is the largest request frame. A larger one gets
	// [sched.ErrBadRequest] and is skipped. It also ends its connection, unless
	// its first KiB gives its id. Zero means 16 MiB.
	MaxRequestBytes int
	// MaxInFlight is how many requests of one connection may be waiting or
	// running. Others get [sched.ErrOverloaded]. Zero means 1,024.
	MaxInFlight int
	// MaxConnections is how many connections may be open. Others get
	// [sched.ErrOverloaded] and are closed. Zero means 65,536.
	MaxConnections int
	// ReadTimeout is how long a peer has to finish a frame or a TLS handshake
	// that it has begun. An idle connection has no limit. Zero means 30 seconds.
	ReadTimeout time.Duration
	// WriteTimeout is how long a peer has to take each block of a stream, or
	// each 1 MiB or so of a whole response. Zero means 30 seconds.
	WriteTimeout time.Duration
}

// An Action is what a request frame asks for.
type Action = wire.Action

// The actions.
const (
	// Answer asks for one table.
	Answer Action = wire.Answer
	// Stream asks for blocks and a closing table.
	Stream Action = wire.Stream
	// Cancel stops the connection's request with the same ID, and has no answer of its own.
	Cancel Action = wire.Cancel
)

// A Codec says how a server reads requests. The zero value reads protobuf
// ServerRequest messages, which is what [Client] sends.
type Codec struct {
	// Decode fills req, which holds the server's defaults, from a frame. It must
	// copy what it keeps: the frame is reused when it returns. Its error goes to
	// the client as [sched.ErrBadRequest], so it should set req.ID first.
	// Of a request that is too large it gets only the start, to find that ID.
	Decode func(frame []byte, req *sched.Request) (Action, error)
}
