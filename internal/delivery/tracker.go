// Package delivery links a server's view of a request to the scheduler's. The
// link travels in the context, so it survives schedulers that wrap the built-in
// one, and other schedulers need know nothing of it.
package delivery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched/gate"
)

// StallAfter is how long one write may take before its reader counts as stalled.
const StallAfter = time.Second

// ErrWithdrawn answers the requests that a server turns away while it shuts down.
var ErrWithdrawn = fmt.Errorf("%w: the server takes no more requests", gate.ErrClosed)

// A Holder is what holds memory or a pool slot for the request.
type Holder interface {
	Stall(shed func(cause error))
	Unstall()
}

type stage uint8

const (
	unclaimed stage = iota
	waiting
	running
	withdrawn
)

// A Tracker follows one request. The zero value is ready.
type Tracker struct {
	// AwaitRoom, if set, returns nil when the connection can take another
	// response, and otherwise a function that waits until that may have changed.
	AwaitRoom func() (wait func(context.Context) error)
	// OwnFormat is set if the server's codec encodes responses, which then need not be tables.
	OwnFormat bool

	mu        sync.Mutex
	vouched   *databuffer.Buffer
	vouchedID int64
	stage     stage
	holder    Holder

	receipt Receipt
	ended   bool
	onEnd   func(Receipt)
}

type trackerKey struct{}

// With returns a context that carries t.
func With(ctx context.Context, t *Tracker) context.Context {
	return context.WithValue(ctx, trackerKey{}, t)
}

// Claim returns ctx's tracker, now marked as waiting. It returns nil if there is
// none, or if it is taken, as it is for requests that a handler makes itself.
func Claim(ctx context.Context) *Tracker {
	if t, ok := ctx.Value(trackerKey{}).(*Tracker); ok && t.move(unclaimed, waiting, nil) {
		return t
	}
	return nil
}

// Begin marks the request as running. It fails if the request was withdrawn.
func (t *Tracker) Begin(holder Holder) bool { return t.move(waiting, running, holder) }

// Withdraw makes sure that a waiting request never begins. It fails for any other.
func (t *Tracker) Withdraw() bool { return t.move(waiting, withdrawn, nil) }

func (t *Tracker) move(from, to stage, holder Holder) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stage != from {
		return false
	}
	t.stage, t.holder = to, holder
	return true
}

// SetStalled reports whether the response is stuck behind its reader. While it
// is, shed may be called to make room for a higher priority; it must not block.
func (t *Tracker) SetStalled(stalled bool, shed func(cause error)) {
	t.mu.Lock()
	holder := t.holder
	t.mu.Unlock()
	switch {
	case holder == nil:
	case stalled:
		holder.Stall(shed)
	default:
		holder.Unstall()
	}
}

// Vouch says that response is a table that carries id, which spares the server a look inside.
func (t *Tracker) Vouch(response *databuffer.Buffer, id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.vouched, t.vouchedID = response, id
}

// Vouched reports whether Vouch was called with the same arguments.
func (t *Tracker) Vouched(response *databuffer.Buffer, id int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.vouched == response && t.vouchedID == id
}
