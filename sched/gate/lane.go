package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A laneKey names a lane within its pool. It includes the priority, so that a group's Low
// requests do not count against the worker limit of its High ones.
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
// Short requests go first, oldest first. Long ones take turns, and get up to half of the
// group's time. The lane's new requests go before both while it has long ones, so that a
// small request does not wait for its own group's streams.
type paused struct {
	short, long intrusive.Heap[entry]
	// lead is how far the short ones' busy time is ahead of the long ones'.
	lead time.Duration
}

func (p *paused) count() int { return len(p.short) + len(p.long) }

// next returns the paused request to resume, or nil if the lane's first waiter should go
// before it. hasWaiter says that there is a waiter that could run.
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

// letsWaiterAhead reports whether the lane's first waiter may begin ahead of its group's
// turn, at the cost of the group's long requests. It may be small, and in a group of low
// weight the next turn can be far off.
func (p *paused) letsWaiterAhead() bool { return len(p.long) > 0 && p.lead < shortWork }

// charge records that a request was busy for more. before is its busy time until then,
// which says whether it is short or long.
func (p *paused) charge(before, more time.Duration) {
	if before >= shortWork {
		p.lead = max(0, p.lead-more)
	} else if len(p.long) > 0 {
		p.lead = min(shortWork+turnLength/2, p.lead+more)
	}
}

// pausedLimit keeps requests from beginning while too many that have begun are paused.
type pausedLimit struct {
	waitQueue *waitQueue
	limits    *limits
}

// used returns how many requests of e's priority are paused, and counts those of e's own
// lane twice. So a group can take only half of what the others leave, and a new group
// always finds room.
func (p pausedLimit) used(e *entry) int {
	used := p.waitQueue.paused[e.band()]
	if e.lane != nil {
		used += e.lane.paused.count()
	}
	return used
}

func (p pausedLimit) check(e *entry) verdict { return waitIf(p.used(e) > p.limits.paused) }

func (p pausedLimit) reason(e *entry) Reason {
	return Reason{Cause: CausePaused, Name: e.group, Used: int64(p.waitQueue.paused[e.band()]), Limit: int64(p.limits.paused)}
}

func (p pausedLimit) block(e *entry) scope {
	if e.lane.paused.count() == 0 {
		return ownPool
	}
	return ownLane
}
