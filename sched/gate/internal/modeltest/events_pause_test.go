package modeltest

import (
	"context"

	"github.com/tablewire/tablewire/sched/gate"
)

// These events are the calls that may block. A request makes one at a time.

// call makes one on a goroutine of its own.
func (s *simulation) call(parent context.Context, c *caller, call func(context.Context) error) {
	ctx, cancel := context.WithCancel(parent)
	c.abandon = cancel
	for _, seen := range []*observed{&c.seen, &c.model.seen} {
		seen.Yielding, seen.Yield, seen.Awaited = true, "", 0
	}
	go func() {
		err := call(ctx)
		c.seen.Yielding, c.seen.Yield = false, kindOf(err)
	}()
}

func (s *simulation) yield(c *caller) {
	yield, cause, oneStep := c.ticket.Yield, pick(s.dice, ownYield, endOfTurn), s.dice.oneIn(2)
	if cause == endOfTurn {
		yield = c.ticket.YieldTurn
	}
	s.note("yield %s, %s, in one step %v", c.model.Label, cause, oneStep)
	var wait func() error
	if !oneStep {
		resumed := make(chan error)
		c.resume, wait = func() { close(resumed) }, func() error { return <-resumed }
	}
	s.call(context.Background(), c, func(ctx context.Context) error { return yield(ctx, wait) })
	s.model.yield(c.model, cause)
	if oneStep {
		s.model.askToResume(c.model)
	}
}

func (s *simulation) resume(c *caller) {
	s.note("resume %s", c.model.Label)
	c.resume()
	c.resume = nil
	s.model.askToResume(c.model)
}

func (s *simulation) abandonYield(c *caller) {
	s.note("cancel the call of %s", c.model.Label)
	c.abandon()
	if c.resume != nil {
		c.resume()
		c.resume = nil
		s.model.endCall(c.model, context.Canceled)
	}
	s.model.interrupt(c.model, context.Canceled)
}

func (s *simulation) check(c *caller) {
	s.note("check %s", c.model.Label)
	if c.sliced == nil {
		// A ticket's context may end with it, and that would be a second event racing the first.
		c.sliced = context.WithoutCancel(c.ticket.Context(context.Background()))
	}
	s.call(c.sliced, c, gate.Checkpoint)
	s.model.check(c.model)
}

func (s *simulation) awaitCharge(c *caller) {
	least := pick[int64](s.dice, 1, 1, 2, 3, 5) * page
	most := least * pick[int64](s.dice, 1, 2)
	s.note("await a charge of %s, %d to %d", c.model.Label, least, most)
	s.call(context.Background(), c, func(ctx context.Context) (err error) {
		c.seen.Awaited, err = c.ticket.AwaitCharge(ctx, least, most)
		return err
	})
	s.model.awaitCharge(c.model, least, most)
}
