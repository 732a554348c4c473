package timeslice

import (
	"sync"
	"time"
)

const (
	// slowPark is a little under the 10 ms after which Go preempts a goroutine.
	slowPark = 8 * time.Millisecond
	// slowParksInARow tells such a goroutine from a hiccup of the machine.
	slowParksInARow = 3

	shortestRest = 100 * time.Millisecond
	longestRest  = 800 * time.Millisecond
)

// A backoff stops the parking while it is slow. A goroutine that computes
// without checks keeps the processor for 10 ms each time that it is offered, so
// a handler that parked after every slice would hardly run at all.
type backoff struct {
	mu    sync.Mutex
	slow  int // parks in a row
	since time.Duration
	rest  time.Duration
}

func (b *backoff) active(at time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return within(at, b.since, b.rest)
}

// observe notes a park that has just ended.
func (b *backoff) observe(at, took time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case within(at, b.since, b.rest): // it began before the rest did
	case took < slowPark:
		b.slow, b.rest = 0, 0
	case b.slow < slowParksInARow-1:
		b.slow++
	default:
		b.since, b.rest = at, min(max(2*b.rest, shortestRest), longestRest)
	}
}
