package gate

import (
	"context"
	"iter"

	"github.com/tablewire/tablewire/internal/timeslice"
)

// A ticketContext is a context that carries a ticket. Its key is the ticket's gate, so a
// gate ignores the tickets of other gates.
type ticketContext struct {
	context.Context
	ticket Ticket
	// settling is set in the context of a task's done function. That does not wait for the
	// requests that it submits, so they are not callbacks.
	settling bool
	slicer   timeslice.Slicer
}

func (m *ticketContext) Value(key any) any {
	if g, ok := key.(*Gate); ok && g == m.ticket.entry.gate {
		return m
	}
	if _, ok := key.(timeslice.Key); ok && !m.settling {
		return &m.slicer
	}
	return m.Context.Value(key)
}

// ticketContexts yields g's ticket contexts in ctx, innermost first. The lock must not be
// held, because a context's Value method may be the user's code.
func (g *Gate) ticketContexts(ctx context.Context) iter.Seq[*ticketContext] {
	return func(yield func(*ticketContext) bool) {
		m, ok := ctx.Value(g).(*ticketContext)
		for ok && yield(m) {
			m, ok = m.Context.Value(g).(*ticketContext)
		}
	}
}

// parentIn returns the live ticket that a request made with ctx is a callback of, or the zero Ticket.
func (g *Gate) parentIn(ctx context.Context) Ticket {
	for m := range g.ticketContexts(ctx) {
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
	return t.newContext(parent, new(ticketContext))
}

func (t Ticket) newContext(ctx context.Context, m *ticketContext) context.Context {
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
