package gate

import (
	"context"
	"time"
)

// spareAfter is how long work waits to resume before it may use the spare
// permit. Without that it could starve while it holds a pool slot, or deadlock
// with permit holders that want its lock or its database connection.
const spareAfter = time.Second

// Yield gives up the permit, and only that, while wait runs. It then takes one
// back, ahead of the requests of its priority that have not begun. With a nil
// wait that is a single step, which lets a higher priority in.
//
// It returns wait's error. If ctx ends or the request is stopped first, it
// returns that error instead, and the request then holds no permit.
func (t Ticket) Yield(ctx context.Context, wait func() error) error {
	var waitErr error
	if wait != nil {
		t.update((*Gate).pause)
		waitErr = wait()
	}
	if err := ctx.Err(); err != nil {
		t.update((*Gate).pause)
		return err
	}

	var outcome signal
	var err error
	t.update(func(g *Gate, e *entry) {
		if wait == nil {
			g.pause(e)
		}
		if err = e.stopped(); err == nil && e.stage == yielded {
			if outcome = g.askToResume(e); e.stage == yielded {
				err = e.stopped() // the permit that it gave up let a higher priority shed it
			}
		}
	})
	if outcome != nil {
		err = t.awaitResume(ctx, outcome)
	}
	if err != nil {
		return err
	}
	return waitErr
}

func (g *Gate) pause(e *entry) {
	if e.stage == running && e.permit != workerPermit {
		g.halt(e, yielded)
	}
}

// askToResume returns nil if e has its permit again already, or has been stopped.
func (g *Gate) askToResume(e *entry) signal {
	if !g.contended() && g.permits.free(e.class) {
		g.run(e)
		return nil
	}
	d := e.detail()
	e.stage = resuming
	g.resumers.add(e)
	if g.dispatch(); e.stage != resuming {
		return nil
	}
	outcome := make(signal, 1)
	if d.waiter = outcome; !d.overdue {
		g.clock.set(&d.alarm, spareAfter, func() { g.resumers.markOverdue(e) })
	}
	return outcome
}

func (t Ticket) awaitResume(ctx context.Context, outcome signal) error {
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
	}
	err := ctx.Err()
	t.update(func(g *Gate, e *entry) {
		if e.stage == resuming {
			g.endResuming(e, err)
		}
		g.pause(e)
	})
	return err
}

func (g *Gate) resume(e *entry) {
	g.endResuming(e, nil)
	g.run(e)
}

func (g *Gate) endResuming(e *entry, outcome error) {
	d := e.details
	d.alarm.stop()
	g.resumers.remove(e)
	e.stage = yielded
	if d.waiter != nil {
		g.wakeups.add(d.waiter, outcome)
		d.waiter = nil
	}
}
