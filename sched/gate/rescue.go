package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A paused request may hold a lock or a connection that a running one waits
// for. The gate cannot see that, but it can see that a holder of a permit has
// stopped reaching its checks. Paused requests then run outside the limit.

const (
	// watchInterval is how often the holders are looked at, while any request that the gate paused waits.
	watchInterval = 4 * time.Millisecond
	// After this many looks a silent holder is taken to be stuck, and not only slow.
	stuckAfter = 8
	// After this many silent holders in a row have moved as soon as a loan began,
	// handlers are taken to hold a lock at their checks. For warySpan none is paused there.
	lockSigns = 3
	warySpan  = 100 * time.Millisecond
	// After this many turns on the spare permit in which no other holder moved, they are taken to wait for it.
	maxFutileRescues = 3
)

// A watch finds the holders of permits that have gone silent. Each lends its permit.
type watch struct {
	holders       intrusive.List[entry] // inbound ones
	silent        int
	futileRescues int
	alarm         alarm

	clock     *clock
	lentAt    time.Duration // when the first loan began since a silent holder last moved, or zero
	signs     int
	waryUntil time.Duration
}

// wary reports whether a pause would probably stop the request that overtakes, too.
func (w *watch) wary() bool { return w.signs == lockSigns && w.clock.now() < w.waryUntil }

// unblocked notes that a silent holder has moved.
func (w *watch) unblocked() {
	now := w.clock.now()
	switch {
	case w.wary() || w.lentAt == 0:
	case now-w.lentAt > turnLength:
		w.signs = 0
	default:
		w.signs, w.waryUntil = min(w.signs+1, lockSigns), now+warySpan
	}
	w.lentAt = 0
}

// silence is for how many looks a holder has not moved. It is -1 if it has moved since the last.
type silence int8

func (w *watch) add(e *entry) {
	w.holders.Push(&e.inHolders, e)
	w.moved(e)
}

func (w *watch) remove(e *entry) {
	w.moved(e)
	w.holders.Remove(&e.inHolders)
}

// moved notes that e has taken a permit, reached a check or let go.
func (w *watch) moved(e *entry) {
	if e.silence > 0 {
		w.silent--
		w.unblocked()
	}
	e.silence = -1
	if e.permit == sharedPermit {
		w.futileRescues = 0
	}
}

func (w *watch) look() {
	for e := range w.holders.All() {
		if e.silence == 0 {
			w.silent++
		}
		e.silence = min(e.silence+1, stuckAfter)
	}
}

// lenders counts the silent holders, and reports whether any is stuck. A borrower lends
// in its turn only on some sign of a lock, or handlers that merely sleep would all run at once.
func (w *watch) lenders() (count int, stuck bool) {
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

// rescue resumes one request outside the limit, and reports whether there was one to.
func (g *Gate) rescue() bool {
	w, eligible := &g.permits.watch, &g.resumers.eligible
	if e := g.resumers.overdue.Top().Owner(); e != nil && !g.permits.spareHeld {
		w.futileRescues++
		g.resume(e, sparePermit)
		return true
	}
	if !g.limits.timeSlices || eligible.Len() == 0 {
		return false
	}
	if !w.alarm.isSet() {
		g.clock.set(&w.alarm, watchInterval, w.look)
	}
	lenders, stuck := w.lenders()
	if g.permits.lent >= lenders {
		return false
	}
	// The one just overtaken is the likeliest to have the lock. If that has not helped, all take turns.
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
	if p.lent == 0 || !p.free(inbound) || !p.watch.wary() {
		return false
	}
	for e := range p.watch.holders.All() {
		if e.permit == borrowedPermit && e.band() == band {
			p.swapPermit(e, sharedPermit)
			return true
		}
	}
	return false
}
