package gate

import (
	"cmp"
	"context"
)

// Yield gives up the permit, and only that, while wait runs. It then takes one
// back, ahead of the requests of its priority that have not begun. With a nil
// wait that is a single step, which lets a higher priority in.
//
// It returns wait's error. If ctx ends or the request is stopped first, it
// returns that error instead, and the request then holds no permit. Under
// [Limits.TimeSlices], one that goes on computing asks for it at its next check.
//
// Worker limits, queue bounds, timeouts, new epochs and Close do not affect a request that
// is resuming. Once it has waited 1 s, it gets a turn on one spare permit outside the
// limit, since the holders of the others may be waiting for its lock or its connection.
func (t Ticket) Yield(ctx context.Context, wait func() error) error {
	return t.yield(ctx, ownYield, wait)
}

// YieldTurn is [Ticket.Yield] for a stream that has handed what it holds to its
// reader. Under a policy that is fair to groups, it resumes in its group's turn.
//
// Call it between the blocks of a stream of your own, so that the stream cannot starve
// other groups.
func (t Ticket) YieldTurn(ctx context.Context, wait func() error) error {
	t.update(func(_ *Gate, e *entry) { e.detail().outbound = e.bytes })
	return t.yield(ctx, endOfTurn, wait)
}

func (t Ticket) yield(ctx context.Context, cause pauseCause, wait func() error) error {
	var waitErr error
	if wait != nil {
		t.update(func(g *Gate, e *entry) {
			e.detail().yields++
			g.noteWaits(e)
		})
		waitErr = wait()
		t.update(func(_ *Gate, e *entry) { e.details.yields-- })
	}
	if err := ctx.Err(); err != nil {
		t.update((*Gate).stepAside)
		return err
	}
	return cmp.Or(t.resume(ctx, cause, wait == nil), waitErr)
}

// resume waits for a permit. With singleStep, it first gives up the one that it has.
func (t Ticket) resume(ctx context.Context, cause pauseCause, singleStep bool) (err error) {
	var resumed *broadcast
	t.update(func(g *Gate, e *entry) {
		if singleStep && e.stage == running {
			g.stepAside(e)
		}
		switch e.stage {
		case yielded:
			resumed, err = g.askToResume(e, cause)
		case resuming: // another of its goroutines has asked
			resumed = e.details.pause.resumed
		default:
			if e.stage == running && e.helpers() > 0 { // which has kept the permit
				g.meter(e)
			}
			err = e.stopped()
		}
	})
	if resumed != nil {
		return t.awaitResume(ctx, resumed)
	}
	return err
}

// stepAside takes e's permit away before e waits for something else. If the gate had
// paused e, it also takes e out of the line to resume.
func (g *Gate) stepAside(e *entry) {
	switch {
	case e.stage == running && e.permit != workerPermit:
		g.halt(e, yielded)
	case e.stage == resuming && e.details.pause.cause != ownYield:
		g.endResuming(e, nil) // or it would get a permit to hold while it waits
	}
}

// askToResume asks for a permit for e, and returns what to wait on. That is nil if e got
// the permit at once, or has been stopped.
func (g *Gate) askToResume(e *entry, cause pauseCause) (*broadcast, error) {
	if err := e.stopped(); err != nil {
		return nil, err
	}
	if !g.contended() && g.permits.free(e.class) {
		g.run(e, sharedPermit)
		return nil, nil
	}
	d := e.detail()
	e.stage, d.pause.cause = resuming, cause
	g.resumers.add(e)
	if g.permits.watchdog.futileRescues >= maxFutileRescues {
		g.resumers.markOverdue(e)
	}
	g.meter(e) // last, since it may stop e and so take it out again
	g.dispatch()
	switch e.stage {
	case running:
		return nil, nil
	case yielded:
		return nil, e.stopped() // the permit that it gave up let a higher priority shed it
	}
	d.pause.resumed = newBroadcast()
	g.clock.set(&d.alarm, spareAfter, func() { g.resumers.markOverdue(e) })
	return d.pause.resumed, nil
}

func (t Ticket) awaitResume(ctx context.Context, resumed *broadcast) error {
	select {
	case <-resumed.done:
		return resumed.err
	case <-ctx.Done():
	}
	err := ctx.Err()
	t.update(func(g *Gate, e *entry) {
		if e.stage == resuming && e.details.pause.cause == ownYield {
			g.endResuming(e, err)
		}
		g.stepAside(e) // ctx may be this goroutine's alone, so the others go on to their next check
	})
	return err
}

// resume gives a permit to a request that has asked for one.
func (g *Gate) resume(e *entry, kind permit) {
	g.leaveResumers(e, nil)
	g.run(e, kind)
}

// endResuming ends e's wait with no permit.
func (g *Gate) endResuming(e *entry, outcome error) {
	g.leaveResumers(e, outcome)
	g.meter(e)
}

func (g *Gate) leaveResumers(e *entry, outcome error) {
	d := e.details
	d.alarm.stop()
	g.resumers.remove(e)
	e.stage = yielded
	if d.pause.resumed != nil {
		g.wakeups.add(d.pause.resumed, outcome)
		d.pause.resumed = nil
	}
}
