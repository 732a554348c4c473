// Package delivery is what a Runner knows of the server that will send its
// answer. It travels in the request's context, so it passes through schedulers
// that wrap a Runner, and other schedulers need know nothing of it.
package delivery

import (
	"context"
	"time"

	"github.com/tablewire/tablewire/databuffer"
)

// StallAfter is how long one write may take before its reader counts as stalled.
const StallAfter = time.Second

// A Route is one request's way back to its client. A scheduler may make several
// attempts at a request, and each tells the route what becomes of it.
type Route interface {
	// Enter notes an attempt that waits for its turn. Begin or Leave follows.
	// It reports false, and notes nothing, if the client has had its answer.
	Enter() bool
	// Begin notes that the attempt's turn has come. After an error it must not run.
	Begin(Holder) error
	// Leave notes that the attempt has ended without a turn.
	Leave()
	// Fail answers the client with err, unless it has its answer. It is for a scheduler that never will.
	Fail(err error)

	// AwaitRoom returns nil when the connection can take another response, and
	// otherwise a function that waits until that may have changed.
	AwaitRoom() (wait func(context.Context) error)
	// OwnFormat reports whether the server encodes responses, which then need not be tables.
	OwnFormat() bool
	// Encodes reports whether the server's sink computes, and so belongs under the request's permit. See [WithPermit].
	Encodes() bool
	// EncoderBytes is what the sink charges to the request, beyond the room of two blocks.
	EncoderBytes() int64
	// Offering returns the function that takes rows in the client's own format. It returns
	// nil unless sink is the server's own: a scheduler that has wrapped that must see every row.
	Offering(sink func(context.Context, *databuffer.Buffer) error) Offer
	// Vouch says that response is a table that carries id, which spares the server a look inside.
	Vouch(response *databuffer.Buffer, id int64)
	// OnEnd calls report once the response has been written or dropped. Only
	// the last attempt to ask is told of any bytes.
	OnEnd(report func(Receipt))
}

// An Offer sends rows if they are in the client's own format, and says how many bytes that took.
type Offer func(ctx context.Context, rows any) (taken bool, bytes int64, err error)

// A Holder is what holds memory or a pool slot for an attempt.
type Holder interface {
	Stall(shed func(cause error))
	Unstall()
}

// A Receipt says what became of a response.
type Receipt struct {
	// Bytes is how much of its tables the connection took.
	Bytes int64
	// Dropped is set if some of it was never written.
	Dropped bool
}

type routeKey struct{}

// A Context carries a route. One with none hides its parent's, as a handler's
// must: the requests that a handler makes are not attempts at its own.
type Context struct {
	context.Context
	Route Route
}

// Value implements [context.Context].
func (c *Context) Value(key any) any {
	if key == (routeKey{}) {
		return c.Route
	}
	return c.Context.Value(key)
}

// From returns ctx's route, or nil.
func From(ctx context.Context) Route {
	route, _ := ctx.Value(routeKey{}).(Route)
	return route
}

// Enter notes an attempt on ctx's route, and returns that. It returns nil if there is none to take it.
func Enter(ctx context.Context) Route {
	if route := From(ctx); route != nil && route.Enter() {
		return route
	}
	return nil
}
