package gate

import (
	"context"
	"fmt"
)

// Close refuses every later request and fails every waiter, with [ErrClosed].
// Work that has begun runs on. It may be called again, and from anywhere.
func (g *Gate) Close() {
	g.mu.Lock()
	defer g.unlock()
	if g.closed {
		return
	}
	g.closed = true
	if g.entries.live == 0 {
		g.signalIdle() // otherwise the last request to end signals, even if it is a waiter failed below
	}
	for e := range g.entries.waiters() {
		g.fail(e, ErrClosed, Reason{Cause: CauseClosed})
	}
	g.executor.interrupt(true)
}

// Wait returns once nothing waits, every ticket is released and every task's
// done has returned. After Close, the node has by then left its [Topic].
//
// With the context of a ticket, or the one given to a task's run or done, it
// would wait for itself, and so returns [ErrWouldDeadlock]. It cannot tell if
// that context has been dropped for another.
func (g *Gate) Wait(ctx context.Context) error {
	for c := range g.ticketContexts(ctx) {
		if c.ticket.holdsUpWait() {
			return refusal(ErrWouldDeadlock, Reason{Cause: CauseOwnTicket})
		}
	}
	g.mu.Lock()
	var idle <-chan struct{}
	switch {
	case g.closed && g.cluster != nil:
		idle = g.cluster.left
	case g.entries.live > 0:
		if g.entries.idle == nil {
			g.entries.idle = make(chan struct{})
		}
		idle = g.entries.idle
	}
	g.unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t Ticket) holdsUpWait() bool {
	g := t.lock()
	defer g.unlock()
	return t.current() && !t.entry.concluded()
}

func (g *Gate) signalIdle() {
	if g.entries.idle != nil {
		close(g.entries.idle)
		g.entries.idle = nil
	}
	if g.closed && g.cluster != nil {
		close(g.cluster.drained)
	}
}

// Epoch returns the current epoch. The first is 1.
func (g *Gate) Epoch() uint64 {
	g.mu.Lock()
	defer g.unlock()
	return g.epoch
}

// SetEpoch begins a later epoch, as after a change of leader, and fails every
// waiter with [ErrStaleEpoch]. Work that has begun runs on. The current epoch
// changes nothing, and an earlier one is an error.
func (g *Gate) SetEpoch(epoch uint64) error {
	g.mu.Lock()
	defer g.unlock()
	if epoch < g.epoch {
		return fmt.Errorf("%w: %d is before the current epoch, %d", ErrStaleEpoch, epoch, g.epoch)
	}
	if epoch == g.epoch {
		return nil
	}
	previous := g.epoch
	g.epoch = epoch
	for e := range g.entries.waiters() {
		g.fail(e, ErrStaleEpoch, g.epochReason(previous))
	}
	g.executor.interrupt(g.closed)
	return nil
}

func (g *Gate) epochReason(of uint64) Reason {
	return Reason{Cause: CauseEpoch, Wanted: int64(of), Limit: int64(g.epoch)}
}
