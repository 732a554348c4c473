// Package cost learns how long requests hold a permit, from those that have ended.
//
// A [History] estimates a request from earlier ones that were identical. If there were
// none, it uses those of the same shape: the same query with other literal values. It does
// so only once that shape has been seen with several values, since one costly query says
// nothing of its cheap relatives.
package cost

import (
	"slices"
	"sync"
	"time"
)

const (
	// window is how many samples an estimate rests on.
	window = 8
	// life is how long samples are used. They must expire, because a kind of request that is
	// always refused gives no new ones.
	life = 10 * time.Second
	// slots bounds the memory. When all are taken, a new key displaces any other.
	slots = 2048
)

// An Estimate is a request's expected cost. It is zero if nothing is known.
type Estimate struct {
	Typical time.Duration
	// Worst has a margin for noise and for the answer's way back.
	Worst time.Duration
}

// A History holds recent costs. The zero value is ready, and it is safe for concurrent use.
type History struct {
	mu            sync.Mutex
	exact, shapes table
}

// Estimate returns what a request with the given key is expected to cost.
func (h *History) Estimate(key Key, now time.Time) Estimate {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.exact.find(key.exact, now); s != nil {
		return s.estimate()
	}
	if s := h.shapes.find(key.shape, now); s != nil && s.values >= window {
		return s.estimate()
	}
	return Estimate{}
}

// Record notes what a request cost.
func (h *History) Record(key Key, cost time.Duration, now time.Time) {
	h.record(key, now, func(s *series) { s.addWhole(cost) })
}

// RecordCut notes a request that was cut short when it had cost so much.
func (h *History) RecordCut(key Key, cost time.Duration, now time.Time) {
	h.record(key, now, func(s *series) { s.addCut(cost) })
}

func (h *History) record(key Key, now time.Time, add func(*series)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.exact.find(key.exact, now) == nil {
		shape := h.shapes.open(key.shape, now)
		shape.values++
		add(shape)
	}
	add(h.exact.open(key.exact, now))
}

// A series is the latest costs under one hash.
type series struct {
	last  time.Time
	count uint64
	costs [window]time.Duration
	// guess is the estimate until a request has finished. On a server that is overloaded
	// from the start, every request may be cut short.
	guess time.Duration
	// values is how many different requests a shape has had.
	values uint64
}

func (s *series) addWhole(cost time.Duration) {
	s.costs[s.count%window] = cost
	s.count++
}

// addCut records a request that was cut short. Its cost is only a lower bound, so it can
// raise the estimate but not lower it.
func (s *series) addCut(cost time.Duration) {
	if s.count == 0 {
		s.guess = max(s.guess, 2*cost)
	} else if cost > s.estimate().Typical {
		s.addWhole(cost)
	}
}

// estimate caps each sample at four times the least. Samples that differ by more are
// probably of different work, and too high an estimate would refuse cheap requests.
func (s *series) estimate() Estimate {
	costs := s.costs[:min(s.count, window)]
	if len(costs) == 0 {
		costs = []time.Duration{s.guess}
	}
	most := min(slices.Max(costs), 4*slices.Min(costs))
	var sum time.Duration
	for _, cost := range costs {
		sum += min(cost, most)
	}
	return Estimate{Typical: sum / time.Duration(len(costs)), Worst: most + most/4 + 2*time.Millisecond}
}

// A table's series are made as they are needed.
type table map[uint64]*series

func (t table) find(hash uint64, now time.Time) *series {
	if s := t[hash]; s != nil && now.Sub(s.last) < life {
		return s
	}
	return nil
}

func (t *table) open(hash uint64, now time.Time) *series {
	if *t == nil {
		*t = table{}
	}
	s := (*t)[hash]
	if s == nil {
		s = t.freeSlot()
		(*t)[hash] = s
	}
	if t.find(hash, now) == nil {
		*s = series{}
	}
	s.last = now
	return s
}

// freeSlot returns an empty series, for which a full table gives one up at random.
func (t table) freeSlot() *series {
	if len(t) >= slots {
		for hash, s := range t {
			delete(t, hash)
			*s = series{}
			return s
		}
	}
	return new(series)
}
