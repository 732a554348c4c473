package gate

import "cmp"

// workerLimits is [Workers], resolved.
type workerLimits struct{ count, soft, hard, perRequest int }

func (w Workers) resolve(permits, cores int) workerLimits {
	count := cmp.Or(w.Count, 2*permits)
	if w.Unlimited {
		return workerLimits{count, noCountLimit, noCountLimit, count}
	}
	part := func(percent, fallback int) int {
		if percent < 1 || percent > 100 {
			percent = fallback
		}
		return max(1, count*percent/100)
	}
	soft := part(w.SoftPercent, 30)
	hard := max(soft, part(w.HardPercent, 45))
	return workerLimits{count, soft, hard, min(hard, cores, part(w.RequestPercent, 20))}
}

// widthFor returns how many subtasks e may run at once.
func (w *workerLimits) widthFor(e *entry) int {
	if e.class == callback || !e.pool.rules.limited {
		return max(1, min(e.parts, w.count))
	}
	return max(1, min(e.parts, w.perRequest, w.hard-e.lane.reserved))
}

// workerLimit is the constraint that stops a group that has reserved all the workers that it may.
type workerLimit struct{ waitQueue *waitQueue }

func (w workerLimit) check(e *entry) verdict {
	l := e.lane
	if l == nil {
		l = e.pool.lanes[e.laneKey()]
	}
	return waitIf(l != nil && w.waitQueue.atHardLimit(l))
}

func (w workerLimit) reason(e *entry) Reason {
	return Reason{Cause: CauseGroupLimit, Name: e.group, Used: int64(e.lane.reserved), Limit: int64(w.waitQueue.workers.hard)}
}

func (workerLimit) block(*entry) scope { return ownLane }
