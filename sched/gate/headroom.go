package gate

import (
	"slices"
	"time"
)

const (
	// A request is large once it has outgrown its reservation by 1/largePart of a limit.
	largePart = 128
	// Room is no longer kept for a large request that has not grown for this long.
	growthPause = time.Second
	// peakLife is how long the size of a large request is remembered.
	peakLife = time.Minute
)

// headroom keeps memory for the oldest request that is growing large. Requests
// that all grew at once would fill the limit together, and none could finish.
type headroom struct {
	large []*entry // by seniority
	// peak is the most that one has lately outgrown its reservation by.
	peak      int64
	peakUntil time.Duration
}

// growthRecord is what headroom needs to know of a request that has outgrown its reservation.
type growthRecord struct {
	peak   int64 // of its excess
	peakAt time.Duration
	// causedFailure is set once another request has been failed to make room for this one.
	causedFailure bool
}

func (e *entry) excess() int64 { return e.footprint() - e.estimate }

// seniority puts the oldest of the highest priority first.
func seniority(a, b *entry) int {
	switch {
	case a == b:
		return 0
	case a.priority > b.priority, a.priority == b.priority && a.arrival < b.arrival:
		return -1
	default:
		return 1
	}
}

// noteGrowth is called after a charge that e's reservation did not cover.
func (l *ledger) noteGrowth(e *entry, clock *clock) {
	if e.excess() <= l.limit/largePart {
		return
	}
	if r := &e.detail().growth; e.excess() > r.peak {
		r.peak, r.peakAt = e.excess(), clock.now()
	}
	if at, found := slices.BinarySearchFunc(l.large, e, seniority); !found {
		l.large = slices.Insert(l.large, at, e)
	}
}

// endGrowth is called when e's ticket is released.
func (l *ledger) endGrowth(e *entry, clock *clock) {
	at, found := slices.BinarySearchFunc(l.large, e, seniority)
	if !found {
		return
	}
	l.large = slices.Delete(l.large, at, at+1)
	if peak := e.details.growth.peak; peak >= l.peak || clock.now() >= l.peakUntil {
		l.peak, l.peakUntil = peak, clock.now()+peakLife
	}
}

// mustLeaveRoom reports whether e, by growing to total bytes, would take memory that is
// kept for an older or more urgent request.
func (l *ledger) mustLeaveRoom(e *entry, total int64, clock *clock) bool {
	juniors := total - e.estimate
	if juniors <= l.limit/largePart {
		return false
	}
	var leader *entry
	for _, other := range l.large {
		switch d := other.details; {
		case other == e:
		case leader == nil && seniority(other, e) < 0 && (d.demands > 0 || clock.now()-d.growth.peakAt < growthPause):
			leader = other
		case leader != nil:
			juniors += other.excess()
		}
	}
	return leader != nil && juniors > l.share(leader.priority)-l.keptFor(leader, clock.now())
}

// keptFor guesses how far leader will grow: to half of its share, or as far as another has lately.
func (l *ledger) keptFor(leader *entry, now time.Duration) int64 {
	share, limits := l.share(leader.priority), &leader.pool.limits
	kept := share / 2
	if leader.details.growth.causedFailure {
		kept = share
	} else if now < l.peakUntil {
		kept = max(kept, min(l.peak+share/6, share)) // plus a margin for small requests
	}
	return min(kept, limits.memory, limits.maxRequest)
}
