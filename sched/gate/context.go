package gate

import (
	"context"
	"iter"

	"github.com/tablewire/tablewire/internal/timeslice"
)

// A mark is a context that carries a ticket. Its key is the ticket's gate, so gates ignore each other's.
type mark struct {
	context.Context
	ticket Ticket
	// settling is set for a task's done, which is not waiting for what it submits.
	settling bool
	slicer   timeslice.Slicer
}

func (m *mark) Value(key any) any {
	if g, ok := key.(*Gate); ok && g == m.ticket.entry.gate {
		return m
	}
	if _, ok := key.(timeslice.Key); ok && !m.settling {
		return &m.slicer
	}
	return m.Context.Value(key)
}

// marks yields g's marks in ctx, innermost first. A context is the user's code, so the lock must not be held.
func (g *Gate) marks(ctx context.Context) iter.Seq[*mark] {
	return func(yield func(*mark) bool) {
		m, ok := ctx.Value(g).(*mark)
		for ok && yield(m) {
			m, ok = m.Context.Value(g).(*mark)
		}
	}
}

// parentIn returns the live ticket that a request made with ctx is a callback of, or the zero Ticket.
func (g *Gate) parentIn(ctx context.Context) Ticket {
	for m := range g.marks(ctx) {
		if !m.settling && m.ticket.live() {
			return m.ticket
		}
	}
	return Ticket{}
}

// Context returns parent, marked so that requests made with it are callbacks of
// this one, and so that [Checkpoint] and table builders find the ticket. Use it
// only until the ticket is released. It ends when the budget of the request's
// workload is spent, with an [*Error] as its cause.
func (t Ticket) Context(parent context.Context) context.Context {
	if t.entry == nil {
		return parent
	}
	return t.markContext(parent, new(mark))
}

func (t Ticket) markContext(ctx context.Context, m *mark) context.Context {
	if t.entry.gate.hasBudgets.Load() {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		t.onStop(stopFunc(cancel))
	}
	m.Context, m.ticket, m.slicer.Holder = ctx, t, m
	return m
}

func (t Ticket) onStop(cancel stopFunc) {
	g, e := t.lock(), t.entry
	defer g.unlock()
	switch {
	case !t.begun():
		g.wakeups.add(cancel, errReleased)
	case e.stopped() != nil:
		g.wakeups.add(cancel, e.stopped())
	default:
		e.detail().cancels = append(e.detail().cancels, cancel)
	}
}
