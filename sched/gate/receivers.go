package gate

import (
	"iter"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A receiver is a worker that is parked in a call of Receive.
type receiver struct {
	inLine intrusive.Link[receiver]
	pin    *pin // nil for a general worker
	woken  signal

	// These are set if it was handed work.
	work   waiter
	ticket Ticket
}

// A pin is the receivers that serve only one group, and how much waits in that group.
type pin struct {
	group     string
	receivers intrusive.List[receiver]
	waiting   int
	matched   intrusive.Link[pin]
}

// receivers is the executor of a [Queue]. Choosing work and handing it over are
// one step under the lock, so a worker that is cancelled can strand nothing.
type receivers struct {
	wakeups *wakeups
	limits  *limits

	general intrusive.List[receiver]
	pins    map[string]*pin
	matched intrusive.List[pin] // those with both a receiver and work

	pinned, busy int
	// peak is the most workers seen lately. The current count would be too low, since a
	// worker that is between two calls is not counted.
	peak   int
	peakAt time.Duration
}

// updatePeak counts the workers, and reports whether their peak has changed.
func (rs *receivers) updatePeak(now time.Duration) (changed bool) {
	count := rs.count()
	if count < rs.peak && now-rs.peakAt < peakLife {
		return false
	}
	changed = count != rs.peak
	rs.peak, rs.peakAt = count, now
	return changed
}

func (rs *receivers) count() int { return rs.general.Len() + rs.pinned + rs.busy }

func (rs *receivers) pinOf(group string) *pin {
	if rs.pins[group] == nil {
		rs.pins[group] = &pin{group: group}
	}
	return rs.pins[group]
}

func (rs *receivers) reindex(p *pin) {
	rs.matched.Remove(&p.matched)
	switch hasReceiver, hasWork := p.receivers.Len() > 0, p.waiting > 0; {
	case hasReceiver && hasWork:
		rs.matched.Push(&p.matched, p)
	case !hasReceiver && !hasWork:
		delete(rs.pins, p.group)
	}
}

func (rs *receivers) park(r *receiver) {
	if r.pin == nil {
		rs.general.Push(&r.inLine, r)
		return
	}
	r.pin.receivers.Push(&r.inLine, r)
	rs.pinned++
	rs.reindex(r.pin)
}

func (rs *receivers) unpark(r *receiver, outcome error) {
	if r.pin == nil {
		rs.general.Remove(&r.inLine)
	} else {
		r.pin.receivers.Remove(&r.inLine)
		rs.pinned--
		rs.reindex(r.pin)
	}
	rs.wakeups.add(r.woken, outcome)
}

// next prefers a pinned receiver, which leaves the general ones for groups that have none.
func (rs *receivers) next(group string) *receiver {
	if p := rs.pins[group]; p != nil && p.receivers.Len() > 0 {
		return p.receivers.First()
	}
	return rs.general.First()
}

func (rs *receivers) check(e *entry) verdict { return waitIf(rs.next(e.group) == nil) }

func (*receivers) reason(e *entry) Reason { return Reason{Cause: CauseNoWorker, Name: e.group} }

// block stops keeping memory for e. A worker for its group may never come, so other groups
// must not wait behind it.
func (*receivers) block(e *entry) scope {
	e.pool.memory.dropFence(e)
	return ownLane
}

func (rs *receivers) anyFree() bool { return rs.general.Len() > 0 || rs.matched.Len() > 0 }

func (rs *receivers) firstLane(p *pool, band int) (best *intrusive.Node[lane]) {
	if rs.general.Len() > 0 {
		return p.ready[band].Top()
	}
	for matched := range rs.matched.All() {
		if l := p.lanes[laneKey{band, matched.group}]; l != nil && l.ready.Owner() != nil {
			best = intrusive.Earlier(best, &l.ready)
		}
	}
	return best
}

func (rs *receivers) noteWaiters(group string, change int) {
	p := rs.pinOf(group)
	p.waiting += change
	rs.reindex(p)
}

func (rs *receivers) take(e *entry, _ permit) {
	e.permit = workerPermit
	rs.busy++
}

func (rs *receivers) put(e *entry) {
	e.permit = noPermit
	rs.busy--
}

// exempts lifts the worker limits for a group that has an idle pinned worker, since no
// other group could use that worker. They still apply if Permits or Workers.Count is set.
func (rs *receivers) exempts(group string) bool {
	p := rs.pins[group]
	return p != nil && p.receivers.Len() > 0 && rs.limits.followsWorkers()
}

func (rs *receivers) usable(of *pool) int {
	usable := rs.general.Len()
	for p := range rs.matched.All() {
		for band := range bands {
			if l := of.lanes[laneKey{band, p.group}]; l != nil {
				usable += min(l.waiters.Len(), p.receivers.Len())
			}
		}
	}
	return usable
}

func (rs *receivers) dedicated() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for group, p := range rs.pins {
			if !yield(group, p.receivers.Len()) {
				return
			}
		}
	}
}

func (rs *receivers) report(s *Stats) {
	s.Permits.Limit, s.Permits.Inbound = rs.count(), rs.busy
	s.Workers = &WorkerStats{General: rs.general.Len(), Pinned: rs.pinned, Busy: rs.busy}
}

func (rs *receivers) deliver(e *entry, work waiter) {
	r := rs.next(e.group)
	r.work, r.ticket, e.hasTask = work, e.ticket(), false
	rs.unpark(r, nil)
}

// interrupt sends the pinned receivers away empty-handed, or all of them with ErrClosed.
func (rs *receivers) interrupt(closed bool) {
	var outcome error
	if closed {
		outcome = closedError()
		for r := range rs.general.All() {
			rs.unpark(r, outcome)
		}
	}
	for _, p := range rs.pins {
		for r := range p.receivers.All() {
			rs.unpark(r, outcome)
		}
	}
}
