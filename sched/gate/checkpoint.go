package gate

import (
	"context"
	"slices"
	"time"

	"github.com/tablewire/tablewire/internal/timeslice"
)

// Checkpoint is for loops that compute for long without building rows. About
// five times a millisecond it lets the network be read and, under
// [Limits.TimeSlices], waits while other requests are due. The other calls cost
// a look at the clock.
//
// ctx must derive from a ticket's, as a handler's does; with any other it only
// reports whether that has ended. After an error, the work should stop.
//
// If ctx ends during a pause, Checkpoint returns its error at once. Work that carries on
// with another context waits at its next checkpoint.
func Checkpoint(ctx context.Context) error {
	if err := timeslice.From(ctx).Check(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

// turnLength is how long a request runs before it gives way to any but a higher priority.
const turnLength = 2 * time.Millisecond

// GiveWay implements [timeslice.Holder]. It is called at the end of each time slice.
func (m *ticketContext) GiveWay(ctx context.Context) (waited bool, err error) {
	var resumed *broadcast
	m.ticket.update(func(g *Gate, e *entry) {
		if e.class == callback || e.permit == workerPermit {
			return
		}
		switch {
		case e.stage == resuming: // another of its goroutines has given way
			resumed = e.details.pause.resumed
		case g.limits.timeSlices && e.lostPermit():
			resumed, err = g.askToResume(e, preempted)
		case e.stage != running || !g.mustGiveWay(e):
		case !g.permits.watchdog.lockSuspected():
			g.halt(e, yielded)
			resumed, err = g.askToResume(e, preempted)
		case e.permit == sharedPermit && g.outranked(e):
			g.permits.swapPermit(e, borrowedPermit) // keep running, and free the shared permit for the higher priority
		}
	})
	if resumed == nil {
		return false, err
	}
	return true, m.ticket.awaitResume(ctx, resumed)
}

// lostPermit reports whether e is without a permit only because a wait of its has failed.
func (e *entry) lostPermit() bool {
	return e.stage == yielded && e.waits() == 0
}

// mustGiveWay records that e has reached a checkpoint, and reports whether e should give
// up its permit so that the gate can choose again who runs.
func (g *Gate) mustGiveWay(e *entry) bool {
	g.permits.watchdog.moved(e)
	if e.turnBegan == 0 {
		e.turnBegan = g.clock.now() // not set at the grant, to keep the clock off that path
	}
	turnOver := g.clock.now()-e.turnBegan >= turnLength

	switch {
	case e.permit == borrowedPermit:
		lenders, _ := g.permits.watchdog.lenders()
		return turnOver || g.permits.lent > lenders
	case e.permit == sparePermit:
		return turnOver && (g.limits.timeSlices || e.details.pause.cause != ownYield)
	case !g.limits.timeSlices:
		return false
	}
	return g.outranked(e) || turnOver && g.othersAreDue(e)
}

func (g *Gate) outranked(e *entry) bool {
	queued := g.queued()
	return slices.ContainsFunc(queued[:e.band()], func(count int) bool { return count > 0 })
}

// othersAreDue reports whether a request of e's priority or below may have a claim on the next turn.
func (g *Gate) othersAreDue(e *entry) bool {
	for band, queued := range g.queued() {
		if queued > 0 && (band == e.band() && e.pool.rules.takeTurns || band > e.band() && g.guarantees.owed(band, &g.clock)) {
			return true
		}
	}
	return false
}

// queued counts the requests that wait to begin or to resume, by priority.
func (g *Gate) queued() (byBand [bands]int) {
	for band := range byBand {
		byBand[band] = g.waitQueue.byBand[band] + g.resumers.byBand[band]
	}
	return byBand
}
