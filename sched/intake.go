package sched

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// An Intake is a server's rules for requests from the network, whose priority,
// pool and limits are only claims. The zero value believes them all.
type Intake struct {
	// DefaultPriority is for requests that name none.
	DefaultPriority Priority
	// MaxPriority, if set, lowers any request above it.
	MaxPriority *Priority
	// DefaultTimeout is for requests that name none. Zero means none, or the codec's default.
	DefaultTimeout time.Duration

	// Check, if set, sees each request last and may rewrite any of it. An error
	// refuses the request, with [ErrDenied] unless it is of another known kind.
	// Check runs on the goroutine that reads the connection, so it must be quick.
	Check func(ctx context.Context, peer Peer, req *Request) error
}

// A Peer is who sent a request.
type Peer struct {
	Addr net.Addr
	// TLS is nil on a plain connection. Under mutual TLS, its VerifiedChains hold the peer's identity.
	TLS *tls.ConnectionState
	// Metadata holds the call's gRPC headers. It is nil on other transports.
	Metadata map[string][]string
}
