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
	// AcceptParams says that a scheduler of your own, even one that only wraps a
	// [Runner], honours [Request.Params]. Otherwise a request that has any gets
	// [ErrBadRequest]. A bare Runner needs only [Config.AcceptParams].
	AcceptParams bool

	// Authenticate, if set, says who sent each request. token is the bearer token
	// that came with it, or empty. An error refuses the request, with [ErrDenied]
	// unless it is of another known kind, and its text goes to the client.
	//
	// It runs on a goroutine of its own, so it may block, as on a lookup in
	// another service. It should return when ctx ends.
	//
	// The token is the request's key "authorization", or else the header of that name, less
	// its "Bearer " prefix. It is removed from the request's Options. Without Authenticate
	// that key stays there, for the handler to see.
	Authenticate func(ctx context.Context, peer Peer, token string) (Identity, error)
	// MaxAuthentications is how many calls of Authenticate a server makes at once,
	// of which one connection may have half. 32 times as many requests may be
	// under way or waiting, and others get [ErrOverloaded]. Zero means 128.
	MaxAuthentications int
	// AuthenticationTimeout is how long a request may wait for Authenticate and
	// its answer. It then gets [ErrOverloaded]. Zero means 5 seconds.
	//
	// The wait also counts towards the request's own timeout.
	AuthenticationTimeout time.Duration

	// Check, if set, sees each request last and may rewrite any of it. An error
	// refuses the request, with [ErrDenied] unless it is of another known kind.
	// Check may run on the goroutine that reads the connection, so it must be quick.
	Check func(ctx context.Context, peer Peer, req *Request) error

	// OnRefusal, if set, is told of each request that the server refuses by itself,
	// and that so never reaches [Config.Observe]: one that is denied, malformed or
	// past a limit. It takes the same function, which must not block. The
	// request's token is left out.
	OnRefusal func(Report)
}

// An Identity is who [Intake.Authenticate] found a request to be from.
type Identity struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Name is for the handler.
	Name string
	// Group, unless empty, replaces the request's.
	Group string
	// MaxPriority, if set, lowers a request that is above it.
	MaxPriority *Priority
	// Details is anything else that the handler should know.
	Details any
}

// A Peer is who sent a request.
type Peer struct {
	Addr net.Addr
	// TLS is nil on a plain connection. Under mutual TLS, its VerifiedChains hold the peer's identity.
	TLS *tls.ConnectionState
	// Metadata holds the call's gRPC or HTTP headers, by names in lower case. It is nil on other transports.
	Metadata map[string][]string
}
