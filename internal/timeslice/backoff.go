package timeslice

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A park that takes longer than slowPark has let something else compute.
	slowPark = Length / 2
	// A streak of slow parks must have so many and last so long, to be more than a hiccup of the machine
	// or a burst of large writes. A rest that is not needed makes urgent requests ten times slower.
	streakParks, streakLength = 3, 120 * time.Millisecond
	// Soon after a rest, a short streak of any number shows that its cause is still there.
	relapseLength = 25 * time.Millisecond
	// Of handlers that wake together, the last to have parked was quick. So it takes several to end a streak.
	quickParks = 3
	// rest is long beside what such a streak costs.
	rest = 2 * time.Second
)

// A backoff stops the parking while it only feeds a goroutine that computes
// without checks. Such a one keeps a processor for 10 ms each time that it is
// offered, so handlers that parked after every slice would never get it back.
type backoff struct {
	// ran is the time that handlers have run for. They make each other's parks slow too, which costs nothing.
	ran atomic.Int64

	mu        sync.Mutex
	parks     int // slow ones, in the streak
	quick     int // in a row
	began     time.Duration
	ranBefore time.Duration
	restBegan time.Duration
}

func (b *backoff) active(at time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.restBegan != 0 && within(at, b.restBegan, rest)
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
	if within(b.restBegan, start, end-start) {
		return // or it would begin a streak that spans the rest, and hides the next one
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
		b.began, b.ranBefore = start, ran
	}
	b.parks++
	length := end - b.began
	relapse := b.restBegan != 0 && within(end, b.restBegan, 2*rest) && length >= relapseLength
	if !relapse && (b.parks < streakParks || length < streakLength) {
		return
	}
	b.parks = 0
	if lost := time.Duration(processors)*length - (ran - b.ranBefore); lost > length*9/10 {
		b.restBegan = end
	}
}
