package failover

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// A balancer knows how busy each node is and which are down, and picks among them.
type balancer struct {
	members []*member
	backoff time.Duration

	mu   sync.Mutex
	turn int
}

type member struct {
	node Node

	// Guarded by the balancer's lock.
	open       int
	probing    bool // a request is finding out whether it is back
	failures   int  // in a row
	avoidUntil time.Time
}

func newBalancer(nodes []Node, backoff time.Duration) *balancer {
	// A random start spreads the requests of clients that send only one.
	b := &balancer{backoff: backoff, turn: rand.N(len(nodes))} //nolint:gosec // no secret
	for _, node := range nodes {
		b.members = append(b.members, &member{node: node})
	}
	return b
}

// isDown reports whether m should be avoided. Once its backoff has passed, one request at
// a time may find out whether it is back.
func (m *member) isDown(now time.Time) bool {
	return m.failures > 0 && (m.probing || now.Before(m.avoidUntil))
}

// take prefers a node that is up, then one that the request has tried least, then the least busy. Equals take turns.
func (b *balancer) take(tried []*member) *member {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, best := time.Now(), -1
	var bestRank [3]int
	for i := range b.members {
		at := (b.turn + i) % len(b.members)
		m := b.members[at]
		rank := [3]int{0, count(tried, m), m.open}
		if m.isDown(now) {
			rank[0] = 1
		}
		if best < 0 || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = at, rank
		}
	}
	b.turn = best + 1
	m := b.members[best]
	m.open++
	m.probing = m.failures > 0
	return m
}

func count(tried []*member, m *member) (n int) {
	for _, t := range tried {
		if t == m {
			n++
		}
	}
	return n
}

// hasFresh reports whether a node is up that the request has not tried.
func (b *balancer) hasFresh(tried []*member) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	return slices.ContainsFunc(b.members, func(m *member) bool { return !m.isDown(now) && !slices.Contains(tried, m) })
}

// heardFrom marks m as up when a stream's first table arrives, since the stream's end may
// be a long way off.
func (b *balancer) heardFrom(m *member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !time.Now().Before(m.avoidUntil) {
		m.failures = 0
	}
}

// giveBack notes how an attempt ended.
func (b *balancer) giveBack(m *member, err error) {
	_, answered := errors.AsType[datatable.Exception](err)
	down := isGone(err) || !answered && errors.Is(err, context.DeadlineExceeded)
	b.mu.Lock()
	defer b.mu.Unlock()
	m.open--
	m.probing = false
	switch now := time.Now(); {
	case now.Before(m.avoidUntil): // several requests that fail together count as one failure
	case down:
		m.avoidUntil = now.Add(backoff(b.backoff, m.failures))
		m.failures++
	case err == nil || answered:
		m.failures = 0
	}
}

// isGone reports whether err shows that its node is down or draining.
func isGone(err error) bool { return fate.IsDisconnected(err) || errors.Is(err, sched.ErrClosed) }
