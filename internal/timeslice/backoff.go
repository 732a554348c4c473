package timeslice

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A park that takes longer than slowPark means that another goroutine computed
	// meanwhile.
	slowPark = Length / 2
	// Parking is suspended only after this many slow parks, over this long. Fewer may be a
	// hiccup of the machine or a burst of large writes, and a needless suspension makes
	// urgent requests ten times slower.
	streakParks, streakLength = 3, 120 * time.Millisecond
	// Soon after a suspension, a streak this long is enough to show that its cause is still
	// there.
	relapseLength = 25 * time.Millisecond
	// It takes this many quick parks to end a streak. One proves little: when several
	// handlers wake together, the last to have parked always sees a quick one.
	quickParks = 3
	// suspension is how long parking stays off. It is long compared with the time that a
	// streak wastes.
	suspension = 2 * time.Second
)

// A backoff suspends parking while some other goroutine computes without checkpoints. Each
// park hands that goroutine the processor for 10 ms, so handlers that parked after every
// slice would hardly run.
type backoff struct {
	// ran is the total time that handlers have run for. Handlers make each other's parks
	// slow too, but that time is not lost, so it is subtracted.
	ran atomic.Int64

	mu          sync.Mutex
	parks       int // slow ones, in the streak
	quick       int // in a row
	began       time.Duration
	parked      time.Duration // the length of the slow parks together
	ranBefore   time.Duration
	suspendedAt time.Duration
}

func (b *backoff) active(at time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.suspendedAt != 0 && within(at, b.suspendedAt, suspension)
}

// reset ends the streak.
func (b *backoff) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.parks = 0
}

// observe notes a park.
func (b *backoff) observe(start, end time.Duration, processors int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if within(b.suspendedAt, start, end-start) {
		return // the park began before the suspension, and must not start a new streak
	}
	if end-start < slowPark {
		b.quick++
		if b.quick >= quickParks {
			b.parks = 0
		}
		return
	}
	b.quick = 0
	ran := time.Duration(b.ran.Load())
	if b.parks == 0 {
		b.began, b.parked, b.ranBefore = start, 0, ran
	}
	b.parks++
	b.parked += end - start
	length := end - b.began
	relapse := b.suspendedAt != 0 && within(end, b.suspendedAt, 2*suspension) && length >= relapseLength
	if !relapse && (b.parks < streakParks || length < streakLength) {
		return
	}
	b.parks = 0
	if b.parked < length/2 {
		return // handlers had nothing to do, and were not kept from it
	}
	if lost := time.Duration(processors)*length - (ran - b.ranBefore); lost > length*9/10 {
		b.suspendedAt = end
	}
}
