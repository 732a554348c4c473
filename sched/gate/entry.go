package gate

import (
	"iter"
	"time"
)

type stage uint8

const (
	arriving stage = iota
	waiting
	running
	yielded  // begun, and without a permit for now
	resuming // yielded, and asking for a permit
	finished // kept until its task has ended and its bytes are back
)

type class uint8

const (
	inbound class = iota
	callback
	classes
)

// An entry is the gate's record of one request. Entries are reused, because one
// allocation costs more than an uncontended grant; the generation tells a
// [Ticket] that its request is over.
type entry struct {
	gate       *Gate
	generation uint64
	inGate     link[entry]
	state
	// details is made only once a request waits, yields, stalls or is metered, or is given a context.
	details *details
}

// state is the part of an entry that every request uses.
type state struct {
	stage    stage
	priority Priority
	class    class
	permit   permit
	hasTask  bool // whose done has not returned
	queued   bool // counted as having waited

	arrival          uint64
	arrivedAt        time.Duration // zero if nothing needed the clock
	label, groupName string
	pool             *pool
	group            *group // set while waiting, and while running under the worker limits
	workload         *workload

	// payer is the request that a callback's bytes are charged to, and dependants counts such callbacks.
	payer           *entry
	dependants      int
	estimate, bytes int64
	// asked and floor are what the estimate is made from when the limits change.
	asked, floor int64

	parts, width, subtasks int
}

type details struct {
	waiter         waiter
	timer          *time.Timer
	inLane, inPool link[entry]
	crew           *crew

	resume  place[entry]
	overdue bool // has once waited long enough to use the spare permit

	stall   place[entry]
	stalled bool
	shed    stopFunc

	// stopped is why running work was told to end.
	stopped error
	cancels []stopFunc
	meter   meter
}

func (e *entry) detail() *details {
	if e.details == nil {
		e.details = new(details)
	}
	return e.details
}

func (e *entry) ticket() Ticket { return Ticket{e, e.generation} }

func (e *entry) band() int { return e.priority.band() }

// begun reports whether e has been granted and not released.
func (e *entry) begun() bool { return running <= e.stage && e.stage <= resuming }

func (e *entry) stopped() error {
	if e.details == nil {
		return nil
	}
	return e.details.stopped
}

// A waiter is told of an outcome, after the gate is unlocked. Nil is a grant.
type waiter interface{ wake(error) }

// A signal wakes a blocked call. It has room for its one outcome.
type signal chan error

func (s signal) wake(err error) { s <- err }

// A stopFunc tells running work to end.
type stopFunc func(cause error)

func (f stopFunc) wake(cause error) { f(cause) }

const maxSpareEntries = 256

func (g *Gate) newEntry() *entry {
	var e *entry
	if last := len(g.spareEntries) - 1; last >= 0 {
		e, g.spareEntries = g.spareEntries[last], g.spareEntries[:last]
	} else {
		e = &entry{gate: g}
	}
	g.entries.push(&e.inGate, e)
	g.live++
	e.arrival = g.nextInOrder()
	return e
}

// conclude ends a request, once it is finished and its task has ended.
func (g *Gate) conclude(e *entry) {
	if e.stage != finished || e.hasTask {
		return
	}
	if d := e.details; d != nil {
		// Pages keep the entry reachable, and it must not do the same for a context.
		for _, cancel := range d.cancels {
			g.wakeLater(cancel, nil)
		}
		d.cancels = nil
	}
	if g.live--; g.live == 0 {
		g.signalIdle()
	}
	g.retire(e)
}

// retire forgets a concluded request, once nothing is charged to it.
func (g *Gate) retire(e *entry) {
	if e.stage != finished || e.hasTask || e.bytes > 0 || e.dependants > 0 {
		return
	}
	if e.details != nil {
		g.forgetStall(e)
		e.details = nil
	}
	payer := e.payer
	g.entries.remove(&e.inGate)
	e.generation++
	e.state = state{}
	if len(g.spareEntries) < maxSpareEntries {
		g.spareEntries = append(g.spareEntries, e)
	}
	if payer != nil {
		payer.dependants--
		g.retire(payer)
	}
}

// waiters yields the waiting requests in order of arrival. The loop may settle them.
func (g *Gate) waiters() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		tickets := make([]Ticket, 0, g.room.waiting)
		for e := range g.entries.all() {
			if e.stage == waiting {
				tickets = append(tickets, e.ticket())
			}
		}
		for _, t := range tickets {
			if t.at(waiting) && !yield(t.entry) {
				return
			}
		}
	}
}

// after calls f under the lock once delay has passed, unless e's timer has been stopped or set again.
func (g *Gate) after(e *entry, delay time.Duration, f func(*Gate, *entry)) {
	d := e.detail()
	d.stopTimer()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		g.mu.Lock()
		defer g.unlock()
		if d.timer == timer {
			d.timer = nil
			f(g, e)
		}
	})
	d.timer = timer
}

func (d *details) stopTimer() {
	if d != nil && d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}
