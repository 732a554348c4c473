package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// This file keeps time slices from causing deadlocks. A paused request may hold a lock or
// a connection that a running one waits for. The gate cannot see that, but it can see that
// a request with a permit has gone silent: it has stopped reaching its checkpoints. For
// each silent one, a paused request may run on a borrowed permit, outside the limit.

const (
	// watchInterval is how often the watchdog ticks, while any request that the gate paused
	// is waiting.
	watchInterval = 4 * time.Millisecond
	// After this many ticks a silent request is taken to be stuck, and not only slow.
	stuckAfter = 8
	// If a silent request goes on as soon as a paused one is resumed, it was probably
	// waiting for that one's lock. After lockSigns such cases in a row, the gate assumes
	// that handlers hold a lock at their checkpoints, and for lockSuspicionSpan pauses none
	// there.
	lockSigns         = 3
	lockSuspicionSpan = 100 * time.Millisecond
	// If no other request makes progress during this many turns on the spare permit, they
	// are assumed to be waiting for its user, which then gets it again without delay.
	maxFutileRescues = 3
)

// A watchdog finds the requests that hold a permit and have gone silent. For each, one
// permit may be borrowed.
type watchdog struct {
	holders       intrusive.List[entry] // not callbacks
	silent        int
	futileRescues int
	alarm         alarm

	clock        *clock
	lentAt       time.Duration // when the first loan began since a silent holder last moved, or zero
	signs        int
	suspectUntil time.Duration
}

// lockSuspected reports whether handlers seem to hold a lock at their checkpoints. Pausing
// one would then only block the request that takes its place.
func (w *watchdog) lockSuspected() bool {
	return w.signs == lockSigns && w.clock.now() < w.suspectUntil
}

// unblocked notes that a silent holder has moved.
func (w *watchdog) unblocked() {
	now := w.clock.now()
	switch {
	case w.lockSuspected() || w.lentAt == 0:
	case now-w.lentAt > turnLength:
		w.signs = 0
	default:
		w.signs, w.suspectUntil = min(w.signs+1, lockSigns), now+lockSuspicionSpan
	}
	w.lentAt = 0
}

// silence is for how many watchdog ticks a request has made no progress. It is -1 if it
// has made some since the last tick.
type silence int8

func (w *watchdog) add(e *entry) {
	w.holders.Push(&e.inHolders, e)
	w.moved(e)
}

func (w *watchdog) remove(e *entry) {
	w.moved(e)
	w.holders.Remove(&e.inHolders)
}

// moved records progress: e has taken a permit, reached a checkpoint or given its permit
// up.
func (w *watchdog) moved(e *entry) {
	if e.silence > 0 {
		w.silent--
		w.unblocked()
	}
	e.silence = -1
	if e.permit == sharedPermit {
		w.futileRescues = 0
	}
}

func (w *watchdog) tick() {
	for e := range w.holders.All() {
		if e.silence == 0 {
			w.silent++
		}
		e.silence = min(e.silence+1, stuckAfter)
	}
}

// lenders returns how many permits may be borrowed, and whether any silent request is
// stuck. A silent request that itself runs outside the limit counts only if it is stuck or
// there is a sign of a lock. Otherwise handlers that merely sleep would all end up running
// at once.
func (w *watchdog) lenders() (count int, stuck bool) {
	if w.silent == 0 {
		return 0, false
	}
	for e := range w.holders.All() {
		stuck = stuck || e.silence == stuckAfter
		if e.silence == stuckAfter || e.silence > 0 && (e.permit == sharedPermit || w.signs > 0) {
			count++
		}
	}
	return count, stuck
}

// rescue resumes one paused request outside the limit, on the spare permit or a borrowed
// one, and reports whether it did.
func (g *Gate) rescue() bool {
	w, eligible := &g.permits.watchdog, &g.resumers.eligible
	if e := g.resumers.overdue.Top().Owner(); e != nil && !g.permits.spareHeld {
		w.futileRescues++
		g.resume(e, sparePermit)
		return true
	}
	if !g.limits.timeSlices || eligible.Len() == 0 {
		return false
	}
	if !w.alarm.isSet() {
		g.clock.set(&w.alarm, watchInterval, w.tick)
	}
	lenders, stuck := w.lenders()
	if g.permits.lent >= lenders {
		return false
	}
	// The request that was paused last is the likeliest to hold the lock. If resuming it has
	// not helped, try each in turn, oldest first.
	borrower := eligible.Last()
	if stuck {
		borrower = eligible.First()
	}
	if w.lentAt == 0 {
		w.lentAt = g.clock.now()
	}
	g.resume(borrower, borrowedPermit)
	return true
}

// swapPermit gives e, which is running, a permit of another kind.
func (p *permits) swapPermit(e *entry, kind permit) {
	p.put(e)
	p.take(e, kind)
}

// reclaim gives a free permit to a request of one priority that runs on a borrowed one, and reports whether it did.
func (p *permits) reclaim(band int) bool {
	if p.lent == 0 || !p.free(inbound) || !p.watchdog.lockSuspected() {
		return false
	}
	for e := range p.watchdog.holders.All() {
		if e.permit == borrowedPermit && e.band() == band {
			p.swapPermit(e, sharedPermit)
			return true
		}
	}
	return false
}
