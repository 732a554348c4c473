package gate

import "time"

type counters struct {
	waits [bands]histogram

	overloaded, displaced, rejected, aborted, cancelled, overBudget, tooLate, outgrown, slowCallbacks uint64
}

// refuse counts a request that can never run, and returns its error.
func (c *counters) refuse(reason Reason) error {
	if reason.Cause == CauseBusyTime || reason.Cause == CauseBytes {
		c.overBudget++
		return refusal(ErrResourceLimit, reason)
	}
	c.rejected++
	return refusal(ErrRejected, reason)
}

// A histogram has a bucket for each power of ten from shortestWait up, and a last one for the rest.
type histogram struct {
	counts [8]uint64
	sum    time.Duration
}

const shortestWait = 100 * time.Microsecond

func (h *histogram) observe(wait time.Duration) {
	bucket := 0
	for upTo := shortestWait; wait > upTo && bucket < len(h.counts)-1; upTo *= 10 {
		bucket++
	}
	h.counts[bucket]++
	h.sum += wait
}

func (h *histogram) stats(p Priority, waiting int) PriorityStats {
	s := PriorityStats{Priority: p, Waiting: waiting, WaitTime: h.sum}
	upTo := shortestWait
	for i, count := range h.counts {
		s.Granted += count
		if i < len(h.counts)-1 {
			s.Waits = append(s.Waits, WaitBucket{upTo, s.Granted})
		}
		upTo *= 10
	}
	return s
}
