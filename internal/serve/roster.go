package serve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tablewire/tablewire/sched"
)

// ErrServerClosed is returned by a server that was shut down or closed.
var ErrServerClosed = errors.New("tablewire: server closed")

// ErrWithdrawn answers the requests that a server turns away while it shuts down.
var ErrWithdrawn = fmt.Errorf("%w: the server takes no more requests", sched.ErrClosed)

// MaxRefusals is how many connections past the limit are told why, at one time.
// That takes a moment each, so any more are just closed.
const MaxRefusals = 64

// A Member is a listener or a connection as its server sees it.
type Member interface {
	// Drain has it take no more requests, and end once it has answered those that have begun.
	Drain()
	// Close ends it at once.
	Close()
}

// A Roster is a server's listeners and connections. The zero value is ready.
type Roster struct {
	mu      sync.Mutex
	members map[Member]struct{}
	sockets int // connections that count towards the limit
	ending  bool
	empty   chan struct{} // closed when the last member leaves an ending roster
}

// Add fails if the roster is ending.
func (r *Roster) Add(m Member) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending {
		return false
	}
	if r.members == nil {
		r.members = make(map[Member]struct{})
	}
	r.members[m] = struct{}{}
	return true
}

// Remove forgets a member that has closed.
func (r *Roster) Remove(m Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, present := r.members[m]
	delete(r.members, m)
	if present && r.ending && len(r.members) == 0 {
		close(r.empty)
	}
}

// Open returns the Conn of a socket that has just been accepted. One past the
// limit has a [Conn.Refusal]. If it is nil, the socket is to be closed without a word.
func (r *Roster) Open(limit int) *Conn {
	excess := r.countSockets(1) - limit
	if excess > MaxRefusals {
		r.countSockets(-1)
		return nil
	}
	c := r.Join()
	c.counted = true
	if excess > 0 {
		c.refusal = fmt.Errorf("%w: the server has its limit of %d connections", sched.ErrOverloaded, limit)
	}
	return c
}

// Join returns the Conn of a peer whose socket the server does not have. It does not count
// towards the limit on connections.
func (r *Roster) Join() *Conn {
	c := &Conn{roster: r}
	if !r.Add(c) {
		c.Drain()
	}
	return c
}

func (r *Roster) countSockets(change int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sockets += change
	return r.sockets
}

// Ending reports whether Drain, Shutdown or Close has been called.
func (r *Roster) Ending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ending
}

func (r *Roster) end() []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ending {
		r.ending, r.empty = true, make(chan struct{})
		if len(r.members) == 0 {
			close(r.empty)
		}
	}
	return slices.Collect(maps.Keys(r.members))
}

// Drain drains every member.
func (r *Roster) Drain() {
	for _, m := range r.end() {
		m.Drain()
	}
}

// Shutdown drains every member and waits until all have left, or ctx ends.
func (r *Roster) Shutdown(ctx context.Context) error {
	r.Drain()
	select {
	case <-r.empty:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close closes every member.
func (r *Roster) Close() {
	for _, m := range r.end() {
		m.Close()
	}
}
