package gate

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// growthInterval is how often the demands are looked at while nothing else happens.
	growthInterval = 100 * time.Millisecond
	// Once this many requests wait for more memory, no new request begins, since it might
	// join them.
	maxDemands = 8
)

// A demand is a running request's wait for more memory.
type demand struct {
	entry   *entry
	bytes   int64
	since   time.Duration
	timeout alarm
	outcome signal
	// short is the limit that the bytes do not fit under. It is nil if they would fit, but
	// the room is kept for an older request (see headroom).
	short *ledger
}

// growth holds a gate's demands, with the oldest of the highest priority first.
type growth struct {
	demands []*demand
	fenced  []*ledger
	alarm   alarm
}

// AwaitCharge charges most bytes if there is room for them now, and otherwise
// least, for which it waits. It returns which. Table builders charge their pages so.
//
// It waits without a permit and ahead of the requests that have not begun, for
// at most the pool's QueueTimeout. It fails with [ErrResourceLimit] after that,
// if the bytes could never fit, or if requests that all wait for each other's
// memory need this one's. A request whose wait failed holds no permit, as after
// a [Ticket.Yield] that failed. A callback never waits.
//
// Of requests that wait for each other's memory, the youngest of the lowest priority fails,
// with [CauseMemoryDeadlock]. That also happens after 1 s if the requests that are not
// waiting hold under an eighth of the memory in use, and after half of the timeout if at
// least two are waiting.
func (t Ticket) AwaitCharge(ctx context.Context, least, most int64) (charged int64, err error) {
	if least < 0 || most < least {
		return 0, fmt.Errorf("gate: a charge of %d to %d bytes", least, most)
	}
	var d *demand
	var hadPermit bool
	err = errReleased
	t.update(func(g *Gate, e *entry) {
		if !e.begun() {
			return
		}
		charged = least
		if g.hasRoomToGrow(e.account(), most) {
			charged = most
		} else if g.mustWaitToGrow(e, least) {
			hadPermit = e.stage != yielded
			d = g.demand(e, least)
			return
		}
		err = g.charge(e, charged)
	})
	if d != nil {
		err = t.awaitDemand(ctx, d, hadPermit)
	}
	if err != nil {
		return 0, err
	}
	return charged, nil
}

func (t Ticket) awaitDemand(ctx context.Context, d *demand, hadPermit bool) (err error) {
	select {
	case err = <-d.outcome:
	case <-ctx.Done():
		cause := ctx.Err()
		t.update(func(g *Gate, _ *entry) { g.endDemands(cause, func(other *demand) bool { return other == d }) })
		err = <-d.outcome
	}
	// After a failure it goes on without a permit, so that its memory is freed at once.
	if err != nil || !hadPermit {
		return err
	}
	if err := t.resume(ctx, endOfTurn, false); err != nil {
		t.Refund(d.bytes)
		return err
	}
	return nil
}

func (g *Gate) hasRoomToGrow(e *entry, bytes int64) bool {
	if e.covers(bytes) {
		return true
	}
	total := e.total(bytes)
	return total <= e.pool.limits.maxRequest && g.shortOf(e, total) == nil &&
		!e.pool.memory.mustLeaveRoom(e, total, &g.clock) && !g.memory.mustLeaveRoom(e, total, &g.clock)
}

func (g *Gate) mustWaitToGrow(e *entry, bytes int64) bool {
	l := &e.pool.limits
	return e.class == inbound && e.stopped() == nil && l.timeout > 0 &&
		e.total(bytes) <= min(l.maxRequest, l.memory, g.memory.limit) && !g.hasRoomToGrow(e, bytes)
}

// demand has e wait for bytes.
func (g *Gate) demand(e *entry, bytes int64) *demand {
	d := &demand{entry: e, bytes: bytes, since: g.clock.now(), outcome: make(signal, 1)}
	at, _ := slices.BinarySearchFunc(g.growth.demands, e, func(other *demand, e *entry) int { return seniority(other.entry, e) })
	g.growth.demands = slices.Insert(g.growth.demands, at, d)
	e.detail().demands++
	g.clock.set(&d.timeout, e.pool.limits.timeout, func() { g.settleDemand(d) })
	g.noteWaits(e)
	return d
}

// settleDemand charges d's bytes if the limits allow, and otherwise fails it.
func (g *Gate) settleDemand(d *demand) {
	g.removeDemand(d) // first, since a charge can spend a budget and so end other demands
	err := g.charge(d.entry, d.bytes)
	if refused, ok := err.(*Error); ok && d.entry.stopped() == nil { //nolint:errorlint // it was made just now
		refused.Waited = g.clock.now() - d.since
	}
	g.wakeups.add(d.outcome, err)
}

func (g *Gate) endDemands(outcome error, match func(*demand) bool) {
	for _, d := range slices.Clone(g.growth.demands) {
		if match(d) {
			g.removeDemand(d)
			g.wakeups.add(d.outcome, outcome)
		}
	}
}

func (g *Gate) endDemandsOf(e *entry, outcome error) {
	if e.details != nil && e.details.demands > 0 {
		g.endDemands(outcome, func(d *demand) bool { return d.entry == e })
	}
}

func (g *Gate) removeDemand(d *demand) {
	g.growth.demands = slices.DeleteFunc(g.growth.demands, func(other *demand) bool { return other == d })
	d.entry.details.demands--
	d.timeout.stop()
}

// serveGrowth meets the demands that fit, and works towards the others.
func (g *Gate) serveGrowth() {
	gr := &g.growth
	for _, l := range gr.fenced {
		l.grower = nil
	}
	gr.fenced = gr.fenced[:0]
	for changed := true; changed; {
		changed = g.meetDemand() || g.breakDeadlock()
	}
	if len(gr.demands) == 0 {
		gr.alarm.stop()
		return
	}
	if !gr.alarm.isSet() {
		g.clock.set(&gr.alarm, growthInterval, func() {}) // unlocking dispatches
	}
	for i, d := range gr.demands {
		g.fenceFor(d, i >= maxDemands-1)
	}
}

// meetDemand charges the first demand that fits. If none does, it tries to shed a stalled
// request to make room. It reports whether it did either.
func (g *Gate) meetDemand() bool {
	for _, d := range g.growth.demands {
		e := d.entry
		if g.hasRoomToGrow(e, d.bytes) {
			g.settleDemand(d)
			return true
		}
		d.short = g.shortOf(e, e.total(d.bytes))
	}
	return g.shedForGrowth()
}

// shedForGrowth sheds a stalled request for the first demand that this would help, and
// reports whether it did. That can end the victim's own demands, so the caller must look
// at the list again.
func (g *Gate) shedForGrowth() bool {
	for _, d := range g.growth.demands {
		if g.shedder.victim != nil {
			return false
		}
		if d.short == &g.memory {
			g.shedder.freeMemory(d.entry, g.pools.all...)
		} else if d.short != nil {
			g.shedder.freeMemory(d.entry, d.entry.pool)
		}
		if g.shedder.victim != nil {
			return true
		}
	}
	return false
}

// fenceFor makes new requests wait behind d, so that they do not take the memory that it
// needs. If d waits only for memory held by stalled clients, they may pass it.
func (g *Gate) fenceFor(d *demand, tooMany bool) {
	e, l := d.entry, d.short
	own := e.footprint()
	if e.stalled() {
		own = 0 // it is among the stalled bytes
	}
	switch {
	case l != nil && !l.fits(e.priority, e.total(d.bytes), l.inUse-l.stalled-own):
	case l == nil && tooMany && e.pool.memory.mustLeaveRoom(e, e.total(d.bytes), &g.clock):
		l = &e.pool.memory
	case l == nil && tooMany:
		l = &g.memory
	default:
		return
	}
	if l.grower == nil {
		l.grower, g.growth.fenced = d, append(g.growth.fenced, l)
	}
}

// breakDeadlock handles running requests that all wait for each other's memory. It fails
// the youngest of the lowest priority, so that the oldest can go on, and reports whether
// it did.
func (g *Gate) breakDeadlock() bool {
	if g.shedder.victim != nil {
		return false
	}
	var seen []*ledger
	for _, senior := range g.growth.demands {
		l := senior.short
		if l == nil || slices.Contains(seen, l) {
			continue
		}
		seen = append(seen, l)
		junior, stuck := g.stuckUnder(l)
		if !senior.givesUp(junior, l.inUse-stuck, g.clock.now()) {
			continue
		}
		e := junior.entry
		reason := Reason{Cause: CauseMemoryDeadlock, Used: l.inUse, Wanted: junior.bytes, Limit: l.limit}
		if e == senior.entry {
			reason, _ = g.refuseGrowth(e, senior.bytes)
		}
		senior.entry.details.growth.causedFailure = true
		g.counters.outgrown++
		g.endDemandsOf(e, &Error{Kind: ErrResourceLimit, Reason: reason, Waited: g.clock.now() - junior.since})
		g.shedder.await(e)
		return true
	}
	return false
}

// stuckUnder returns the last demand in line under l, and the bytes there that are held by
// requests which themselves wait for memory and have nothing on its way to a reader.
func (g *Gate) stuckUnder(l *ledger) (junior *demand, stuck int64) {
	for _, d := range g.growth.demands {
		e := d.entry
		if l != &g.memory && l != &e.pool.memory || junior != nil && junior.entry == e {
			continue
		}
		junior = d
		if !e.willFree() {
			stuck += e.footprint()
		}
	}
	return junior, stuck
}

// willFree reports whether e, which waits for memory, is about to free some all the same.
func (e *entry) willFree() bool {
	if d := e.details; d.encodes {
		return d.sending || e.waits() <= e.helpers()
	}
	return e.details.outbound > 0
}

// givesUp reports whether d should stop waiting for other requests to free memory. movable
// is the bytes that they might still free. Their holders may be endless streams, so if
// that is a small part of the memory in use, d waits only briefly.
func (d *demand) givesUp(junior *demand, movable int64, now time.Duration) bool {
	waited := now - d.since
	switch {
	case movable == 0:
		return true
	case movable < d.short.inUse/8 && waited >= growthPause:
		return true
	default:
		return junior.entry != d.entry && waited >= d.entry.pool.limits.timeout/2
	}
}

func (g *Gate) whyGrowing(e *entry) Reason {
	d := g.growth.demands[slices.IndexFunc(g.growth.demands, func(d *demand) bool { return d.entry == e })]
	if reason, refused := g.refuseGrowth(e, d.bytes); refused {
		return reason
	}
	return Reason{Cause: CauseHeadroom}
}
