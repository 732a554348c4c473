package gate

import "github.com/tablewire/tablewire/sched/gate/internal/intrusive"

// laneKey includes the priority, so that Low never uses up High's workers.
type laneKey struct {
	band  int
	group string
}

func (e *entry) laneKey() laneKey { return laneKey{e.band(), e.group} }

// A lane is the requests of one pool, priority and group. Its waiters are first
// come, first served. Clients choose the names, so an idle lane is dropped.
type lane struct {
	pool *pool
	key  laneKey

	waiters intrusive.List[entry]
	ready   intrusive.Node[lane] // in pool.ready while its head may be considered
	idle    intrusive.Node[lane]
	turn    uint64 // when it last had a grant, or began to wait

	// These count requests that have begun, if they keep their lane.
	running, reserved int
	busy              int // goroutines

	bucket *laneBucket
}

func (l *lane) queued() bool { return l.waiters.Len() > 0 }

func (l *lane) inUse() bool { return l.queued() || l.running > 0 }

// workerLimit stops a group that has reserved all the workers that it may.
type workerLimit struct{ room *room }

func (w workerLimit) check(e *entry) verdict {
	l := e.lane
	if l == nil {
		l = e.pool.lanes[e.laneKey()]
	}
	return waitIf(l != nil && w.room.atHardLimit(l))
}

func (w workerLimit) reason(e *entry) Reason {
	return Reason{Cause: CauseGroupLimit, Name: e.group, Used: int64(e.lane.reserved), Limit: int64(w.room.workers.hard)}
}

func (workerLimit) block(*entry) scope { return ownLane }

// widthFor returns how many subtasks e may run at once.
func (w *workerLimits) widthFor(e *entry) int {
	if e.class == callback || !e.pool.rules.limited {
		return max(1, min(e.parts, w.count))
	}
	return min(w.hard-e.lane.reserved, max(1, min(e.parts, w.perRequest)))
}
