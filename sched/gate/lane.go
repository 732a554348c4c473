package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// laneKey includes the priority, so that Low never uses up High's workers.
type laneKey struct {
	band  int
	group string
}

func (e *entry) laneKey() laneKey { return laneKey{e.band(), e.group} }

// A lane is the requests of one pool, priority and group. Its waiters are first
// come, first served. Clients choose the names, so an idle lane is dropped.
type lane struct {
	pool   *pool
	key    laneKey
	weight int

	waiters intrusive.List[entry]
	paused  paused
	turn    uint64 // when it was last served, or began to wait

	ready    intrusive.Node[lane] // in pool.ready while its head may be considered
	resuming intrusive.Node[lane] // in room.resuming while any is paused
	length   intrusive.Node[lane] // in pool.longest, if its groups take turns
	idle     intrusive.Node[lane]

	// backlog is the least time that its waiters are expected to take.
	backlog time.Duration

	// These count requests that have begun, if they keep their lane.
	running, reserved int
	usage

	bucket  *laneBucket
	account laneAccount
}

func (l *lane) queued() bool { return l.waiters.Len()+l.paused.count() > 0 }

func (l *lane) inUse() bool { return l.waiters.Len() > 0 || l.running > 0 }

// shortWork is the busy time after which a request counts as long.
const shortWork = 10 * time.Millisecond

// paused is the requests of a lane that wait for its turn to resume.
//
// The short ones go first, oldest first. The long ones rotate, and get half of
// the group's time if they want it. Beside long ones the lane's waiters go
// before both, so that a small request does not wait for its group's streams.
type paused struct {
	short, long intrusive.Heap[entry]
	// lead is how far the short ones' busy time is ahead of the long ones'.
	lead time.Duration
}

func (p *paused) count() int { return len(p.short) + len(p.long) }

// next returns nil if the lane has a waiter that could run, and that goes first.
func (p *paused) next(hasWaiter bool) *entry {
	switch {
	case len(p.long) > 0 && p.lead >= shortWork:
		return p.long.Top().Owner()
	case len(p.long) > 0 && hasWaiter:
		return nil
	case len(p.short) > 0:
		return p.short.Top().Owner()
	default:
		return p.long.Top().Owner()
	}
}

// letsWaiterAhead reports whether a waiter may borrow from the long requests' time. It may be small,
// and should not have to wait until a group of low weight has paid for their last turn.
func (p *paused) letsWaiterAhead() bool { return len(p.long) > 0 && p.lead < shortWork }

// charge notes busy time of a request that had been busy for the given time before.
func (p *paused) charge(before, more time.Duration) {
	if before >= shortWork {
		p.lead = max(0, p.lead-more)
	} else if len(p.long) > 0 {
		p.lead = min(shortWork+turnLength/2, p.lead+more)
	}
}

// pausedLimit keeps requests from beginning while too many that have begun are paused.
type pausedLimit struct {
	room   *room
	limits *limits
}

// used counts e's own lane twice. So a group can take only half of what the
// others leave, and there is always room for a newcomer.
func (p pausedLimit) used(e *entry) int {
	used := p.room.paused[e.band()]
	if e.lane != nil {
		used += e.lane.paused.count()
	}
	return used
}

func (p pausedLimit) check(e *entry) verdict { return waitIf(p.used(e) > p.limits.paused) }

func (p pausedLimit) reason(e *entry) Reason {
	return Reason{Cause: CausePaused, Name: e.group, Used: int64(p.room.paused[e.band()]), Limit: int64(p.limits.paused)}
}

func (p pausedLimit) block(e *entry) scope {
	if e.lane.paused.count() == 0 {
		return ownPool
	}
	return ownLane
}
