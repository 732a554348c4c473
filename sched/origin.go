package sched

import (
	"cmp"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/delivery"
)

var errConsumerPanicked = fmt.Errorf("%w: a function given to Then panicked", ErrInternal)

// An origin is what a future knows of its request. It is zero unless a Runner made the future.
type origin struct {
	id     int64
	logger *slog.Logger
	route  delivery.Route
}

// deliver calls a future's consumer, which takes table if there is one. A
// consumer that panics may have been about to settle the future that a server
// waits for, so the request is failed by its route.
func (o *origin) deliver(table *databuffer.Buffer, consume func()) {
	returned := false
	defer func() {
		if returned {
			return
		}
		table.Abandon() // it may have been passed on, so it cannot be released
		if o.route == nil && delivery.IsGuarded() {
			return
		}
		if value := recover(); value != nil {
			cmp.Or(o.logger, slog.Default()).Error("tablewire: panic in a function given to Then",
				"request", o.id, "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
		}
		if o.route != nil {
			o.route.Fail(errConsumerPanicked)
		}
	}()
	if o.route == nil {
		consume()
	} else {
		delivery.Guarded(consume)
	}
	returned = true
}
