package gate

import "context"

// Acquire waits for req's turn. The caller must release the ticket. The error is
// an [*Error] or ctx's own.
func (g *Gate) Acquire(ctx context.Context, req Request) (Ticket, error) {
	if err := ctx.Err(); err != nil {
		g.countCancelled()
		return Ticket{}, err
	}
	how := arrivalOptions{parent: g.parentIn(ctx), blocking: true}
	g.mu.Lock()
	e, err := g.arrive(&req, how)
	if err != nil {
		g.unlock()
		return Ticket{}, err
	}
	ticket := e.ticket()
	if e.stage != waiting {
		g.unlock()
		return ticket, nil
	}

	outcome := make(signal, 1)
	e.details.waiter = outcome
	g.unlock()
	select {
	case err = <-outcome:
	case <-ctx.Done():
		ticket.withdraw(ctx.Err())
		err = <-outcome
	}
	if err != nil {
		return Ticket{}, err
	}
	if err := ctx.Err(); err != nil {
		ticket.Release()
		return Ticket{}, err
	}
	return ticket, nil
}

// withdraw fails the request with err, unless it has had its outcome.
func (t Ticket) withdraw(err error) {
	g := t.lock()
	defer g.unlock()
	if t.at(waiting) {
		g.cancel(t.entry, err)
	}
}

func (g *Gate) countCancelled() {
	g.mu.Lock()
	defer g.unlock()
	g.counters.cancelled++
}

// watch withdraws the waiting request when ctx ends, without a goroutine. It stores the
// function that stops the watching in *unwatch, for the code that handles the request's
// outcome to call.
func (t Ticket) watch(ctx context.Context, unwatch *func() bool) {
	if ctx.Done() == nil {
		return
	}
	stop := context.AfterFunc(ctx, func() { t.withdraw(ctx.Err()) })
	g := t.lock()
	late := !t.at(waiting)
	if !late {
		*unwatch = stop
	}
	g.unlock()
	if late {
		stop()
	}
}
