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

// A roster knows how busy each node is and which are down, and picks among them.
type roster struct {
	members []*member
	backoff time.Duration

	mu   sync.Mutex
	turn int
}

type member struct {
	node Node

	// Guarded by the roster's lock.
	open       int
	probing    bool // a request is finding out whether it is back
	failures   int  // in a row
	avoidUntil time.Time
}

func newRoster(nodes []Node, backoff time.Duration) *roster {
	// A random start spreads the requests of clients that send only one.
	r := &roster{backoff: backoff, turn: rand.N(len(nodes))} //nolint:gosec // no secret
	for _, node := range nodes {
		r.members = append(r.members, &member{node: node})
	}
	return r
}

// isDown lets one request at a time find out whether a node is back.
func (m *member) isDown(now time.Time) bool {
	return m.failures > 0 && (m.probing || now.Before(m.avoidUntil))
}

// take prefers a node that is up, then one that the request has tried least, then the least busy. Equals take turns.
func (r *roster) take(tried []*member) *member {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, best := time.Now(), -1
	var bestRank [3]int
	for i := range r.members {
		at := (r.turn + i) % len(r.members)
		m := r.members[at]
		rank := [3]int{0, count(tried, m), m.open}
		if m.isDown(now) {
			rank[0] = 1
		}
		if best < 0 || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = at, rank
		}
	}
	r.turn = best + 1
	m := r.members[best]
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
func (r *roster) hasFresh(tried []*member) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	return slices.ContainsFunc(r.members, func(m *member) bool { return !m.isDown(now) && !slices.Contains(tried, m) })
}

// heardFrom notes a stream's first table. Its end may be too far off to wait for.
func (r *roster) heardFrom(m *member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !time.Now().Before(m.avoidUntil) {
		m.failures = 0
	}
}

// giveBack notes how an attempt ended.
func (r *roster) giveBack(m *member, err error) {
	_, answered := errors.AsType[datatable.Exception](err)
	down := isGone(err) || !answered && errors.Is(err, context.DeadlineExceeded)
	r.mu.Lock()
	defer r.mu.Unlock()
	m.open--
	m.probing = false
	switch now := time.Now(); {
	case now.Before(m.avoidUntil): // requests that were open together count once
	case down:
		m.avoidUntil = now.Add(backoff(r.backoff, m.failures))
		m.failures++
	case err == nil || answered:
		m.failures = 0
	}
}

// isGone reports whether err shows that its node is down or draining.
func isGone(err error) bool { return fate.IsDisconnected(err) || errors.Is(err, sched.ErrClosed) }
