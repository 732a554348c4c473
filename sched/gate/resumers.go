package gate

import "github.com/tablewire/tablewire/sched/gate/internal/intrusive"

// resumers are the requests that have yielded and ask for a permit again.
type resumers struct {
	count int
	// These are by priority and class, oldest first. The overdue may use the spare permit.
	plain, overdue [bands][classes]intrusive.Heap[entry]
}

func (r *resumers) heapOf(e *entry) *intrusive.Heap[entry] {
	if e.details.overdue {
		return &r.overdue[e.band()][e.class]
	}
	return &r.plain[e.band()][e.class]
}

func (r *resumers) add(e *entry) {
	r.count++
	r.heapOf(e).Put(&e.details.resume, e, intrusive.Rank{Order: e.arrival})
}

func (r *resumers) remove(e *entry) {
	r.count--
	r.heapOf(e).Remove(&e.details.resume)
}

func (r *resumers) markOverdue(e *entry) {
	r.remove(e)
	e.details.overdue = true
	r.add(e)
}

// next returns the oldest of one priority that has a permit to resume with, or nil.
func (r *resumers) next(band int, permits *permits) *entry {
	if r.count == 0 {
		return nil
	}
	var oldest *intrusive.Node[entry]
	for c := range classes {
		if permits.free(c) {
			oldest = intrusive.Earlier(oldest, r.plain[band][c].Top())
		}
		if permits.free(c) || !permits.spareHeld {
			oldest = intrusive.Earlier(oldest, r.overdue[band][c].Top())
		}
	}
	return oldest.Owner()
}
