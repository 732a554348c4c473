package gate

import (
	"context"

	"github.com/tablewire/tablewire/internal/cancelwatch"
)

// Submit returns at once, and uses no goroutine while req waits. On a grant it
// calls run on a new one, with the ticket and its context.
//
// done is called exactly once, with run's error, a [*PanicError], an [*Error] or
// ctx's error. If req is refused on arrival, that is before Submit returns. The
// ticket is released after done returns. done's context is ctx, marked so that
// [Gate.Wait] recognises it; a retry submitted with it is not a callback.
func (g *Gate) Submit(ctx context.Context, req Request, run func(context.Context, Ticket) error, done func(context.Context, error)) {
	if err := ctx.Err(); err != nil {
		g.countCancelled()
		done(ctx, err)
		return
	}
	t := &task{ctx: ctx, run: run, done: done}
	how, slot := arrivalOptions{parent: g.parentIn(ctx)}, cancelwatch.Of(ctx)
	g.mu.Lock()
	e, err := g.arrive(&req, how)
	if err != nil {
		g.unlock()
		done(ctx, err)
		return
	}
	t.ticket, e.hasTask, e.arrivedAt = e.ticket(), true, g.clock.now()
	if e.stage != waiting {
		g.unlock()
		t.wake(nil)
		return
	}
	e.details.waiter = t
	if slot.Watch(t) {
		t.slot = slot
		g.unlock()
		return
	}
	g.unlock()
	t.ticket.watch(ctx, &t.unwatch)
}

// A task is the work of one call of Submit.
type task struct {
	ctx    context.Context
	run    func(context.Context, Ticket) error
	done   func(context.Context, error)
	ticket Ticket
	// While it waits, it learns of the end of ctx in one of these ways.
	slot    *cancelwatch.Slot
	unwatch func() bool
	// The two contexts live here to save allocations.
	running, settling ticketContext
}

// Cancelled implements [cancelwatch.Watcher].
func (t *task) Cancelled() { t.ticket.withdraw(t.ctx.Err()) }

func (t *task) wake(refused error) { go t.proceed(refused) }

// growStack makes a new goroutine's stack grow while it has one frame to move. Left to
// itself it would grow two or three times, deep in the task, at a tenth of a small request's cost.
//
//go:noinline
func growStack(at int) byte {
	var frame [4 << 10]byte
	return frame[at]
}

func (t *task) proceed(refused error) {
	growStack(0)
	if t.slot != nil {
		t.slot.Leave()
	}
	if t.unwatch != nil {
		t.unwatch()
	}
	guard(func() error {
		if refused != nil {
			return refused
		}
		if err := t.ctx.Err(); err != nil {
			return err
		}
		return t.run(t.ticket.newContext(t.ctx, &t.running), t.ticket)
	}, t.settle)
}

func (t *task) settle(err error) {
	defer t.end()
	t.settling.Context, t.settling.ticket, t.settling.settling = t.ctx, t.ticket, true
	t.done(&t.settling, err)
}

func (t *task) end() {
	g, e := t.ticket.lock(), t.ticket.entry
	defer g.unlock()
	if e.begun() {
		g.finish(e)
	}
	e.hasTask = false
	g.conclude(e)
}
