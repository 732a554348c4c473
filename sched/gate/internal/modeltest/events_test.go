package modeltest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

// events lists each event as often as it is to be played. The mix differs from seed to seed.
func (s *simulation) events() (events []func()) {
	add := func(event func(), weights ...int) {
		events = append(events, slices.Repeat([]func(){event}, pick(s.dice, weights...))...)
	}
	granted := func(c *caller) bool { return c.seen.Granted }
	begun := func(c *caller) bool { return c.model.begun() }
	idle := func(c *caller) bool { return begun(c) && !c.seen.Yielding }
	switch s.dice.theme {
	case computing:
		add(s.toOne(func(c *caller) bool { return idle(c) && c.model.running() }, s.check), 200, 400)
	case building:
		add(s.toOne(idle, s.awaitCharge), 100, 200)
	}
	add(func() { s.arrive(s.dice.request()) }, 60, 80)
	add(s.flood(), 0, 0, 10, 60)
	add(s.toOne(func(c *caller) bool { return c.model.waiting() || s.dice.oneIn(10) }, s.cancel), 2, 10)
	add(s.toOne(begun, s.release), 20, 40, 60)
	add(s.toOne(begun, s.charge), 6, 24)
	add(s.toOne(func(c *caller) bool { return c.model.charged > c.model.grown }, s.refund), 8, 20)
	add(s.toOne(idle, s.yield), 4, 20, 40)
	add(s.toOne(idle, s.check), 0, 30)
	add(s.toOne(idle, s.awaitCharge), 0, 10)
	add(s.toOne(func(c *caller) bool { return c.resume != nil }, s.resume), 16)
	add(s.toOne(func(c *caller) bool { return c.abandon != nil }, s.abandonYield), 1)
	add(s.toOne(func(c *caller) bool { return begun(c) || c.endFanOut != nil }, s.fanOut), 6)
	add(s.toOne(granted, s.stall), 4, 16)
	add(s.toOne(func(c *caller) bool { return c.model.stalled }, s.unstall), 3)
	add(s.useStaleTicket, 4)
	add(s.setLimits, 1, 4)
	add(s.setEpoch, 0, 1)
	return events
}

// toOne returns an event that happens to one caller that matches, if there is any.
func (s *simulation) toOne(match func(*caller) bool, event func(*caller)) func() {
	return func() {
		if found := slices.DeleteFunc(slices.Clone(s.callers), func(c *caller) bool { return !match(c) }); len(found) > 0 {
			event(pick(s.dice, found...))
		}
	}
}

// flood returns an event that keeps arriving in one lane.
func (s *simulation) flood() func() {
	req := s.dice.request()
	req.Deadline = gate.Deadline{}
	req.Callback, req.MemoryEstimate, req.Secondary = false, 0, s.dice.oneIn(2) || s.model.policy == gate.BinaryWorkload
	return func() { s.arrive(req) }
}

func (s *simulation) arrive(req gate.Request) {
	req.Label = s.nextLabel()
	if s.dice.oneIn(10) {
		req.Epoch = s.model.epoch - uint64(s.dice.IntN(2))
	}
	r := &request{Request: req, deadline: s.model.now + time.Duration(pick(s.dice, 10, 100, 1000))*time.Millisecond}
	if req.Deadline.Worst > 0 {
		req.Deadline.At = time.Now().Add(r.deadline - s.model.now)
	}
	how, ctx := arrival{blocking: s.dice.oneIn(2), dead: s.dice.oneIn(40)}, context.Background()
	if s.dice.oneIn(8) {
		s.toOne(func(c *caller) bool { return c.seen.Granted }, func(parent *caller) {
			// A ticket's context may end with it, and that would be a second event racing the first.
			how.parent, ctx = parent.model, context.WithoutCancel(parent.ticket.Context(ctx))
			s.note("with the context of %s:", parent.model.Label)
		})()
	}
	s.note("arrive %+v, blocking %v, dead %v", req, how.blocking, how.dead)
	c := &caller{model: r}
	s.callers = append(s.callers, c)
	s.model.arrive(c.model, how)

	ctx, cancel := context.WithCancel(ctx)
	c.cancel = cancel
	if how.dead {
		cancel()
	}
	if how.blocking {
		c.release = func() { c.ticket.Release() }
		go func() {
			ticket, err := s.gate.Acquire(ctx, req)
			c.ticket, c.seen.Granted, c.seen.Refusal = ticket, err == nil, kindOf(err)
		}()
		return
	}
	released := make(chan struct{})
	c.release = sync.OnceFunc(func() { close(released) })
	s.gate.Submit(ctx, req, func(_ context.Context, ticket gate.Ticket) error {
		c.ticket, c.seen.Granted = ticket, true
		<-released
		return nil
	}, func(_ context.Context, err error) {
		if err != nil {
			c.seen.Refusal += kindOf(err) // a second outcome shows
		}
	})
}

func (s *simulation) cancel(c *caller) {
	s.note("cancel %s", c.model.Label)
	c.cancel()
	s.model.cancel(c.model)
}

func (s *simulation) release(c *caller) {
	s.note("release %s", c.model.Label)
	c.release()
	s.model.release(c.model)
}

func (s *simulation) charge(c *caller) {
	bytes := pick[int64](s.dice, 1, page, page, 2*page, 5*page)
	s.note("charge %s %d", c.model.Label, bytes)
	require.Equal(s.t, kindOf(s.model.charge(c.model, bytes)), kindOf(c.ticket.Charge(bytes)))
}

func (s *simulation) refund(c *caller) {
	bytes := min(c.model.charged-c.model.grown, pick[int64](s.dice, page, unlimited, unlimited))
	s.note("refund %s %d", c.model.Label, bytes)
	c.ticket.Refund(bytes)
	s.model.refund(c.model, bytes)
}

// fanOut starts subtasks, or ends those that run.
func (s *simulation) fanOut(c *caller) {
	if c.endFanOut != nil {
		s.note("end the subtasks of %s", c.model.Label)
		c.endFanOut()
		c.endFanOut = nil
		s.model.setSubtasks(c.model, 0)
		return
	}
	parts, ended := 1+s.dice.IntN(4), make(chan struct{})
	s.note("fan %s out into %d", c.model.Label, parts)
	started := make(chan struct{}, parts)
	c.endFanOut = func() { close(ended) }
	go func() {
		assert.NoError(s.t, c.ticket.FanOut(context.Background(), parts, func(context.Context, int) error {
			started <- struct{}{}
			<-ended
			return nil
		}))
	}()
	s.model.setSubtasks(c.model, parts)
	synctest.Wait()
	require.Len(s.t, started, c.model.subtasks)
}

func (s *simulation) stall(c *caller) {
	s.note("stall %s", c.model.Label)
	c.ticket.Stall(func(cause error) {
		assert.ErrorIs(s.t, cause, gate.ErrResourceLimit)
		c.seen.Sheds++
	})
	s.model.stall(c.model)
}

func (s *simulation) unstall(c *caller) {
	s.note("unstall %s", c.model.Label)
	c.ticket.Unstall()
	c.model.stalled, c.model.sheddable = false, false
}

// useStaleTicket must change nothing, whoever has the ticket's entry now.
func (s *simulation) useStaleTicket() {
	if len(s.stale) > 0 {
		c := pick(s.dice, s.stale...)
		s.note("use the stale ticket of %s", c.model.Label)
		useStale(s.t, c.ticket)
	}
}

func (s *simulation) setLimits() {
	limits := s.dice.limits(s.model.policy)
	s.note("set %s", describe(limits))
	require.NoError(s.t, s.gate.SetLimits(limits))
	s.model.setLimits(limits)
}

func (s *simulation) setEpoch() {
	m := s.model
	epoch := m.epoch + uint64(s.dice.IntN(3)) - 1
	s.note("set epoch %d", epoch)
	require.Equal(s.t, epoch < m.epoch, s.gate.SetEpoch(epoch) != nil)
	if epoch > m.epoch {
		m.epoch = epoch
		m.failWaiters(gate.ErrStaleEpoch)
	}
}

func (s *simulation) close() {
	s.note("close")
	s.gate.Close()
	s.model.closed = true
	s.model.failWaiters(gate.ErrClosed)
}

// describe shows what the limits' pointers point to.
func describe(limits gate.Limits) []byte {
	text, _ := json.Marshal(limits)
	return text
}
