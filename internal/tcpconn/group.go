package tcpconn

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// ErrServerClosed is returned by a server that was shut down or closed.
var ErrServerClosed = errors.New("tablewire: server closed")

// A Member is a listener or a connection as its server sees it.
type Member interface {
	Drain()
	Close()
}

// A Group is a server's listeners and connections. The zero value is ready.
type Group struct {
	mu      sync.Mutex
	members map[Member]struct{}
	ending  bool
	empty   chan struct{} // closed when the last member leaves an ending group
}

// Add fails if the group is ending.
func (g *Group) Add(m Member) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ending {
		return false
	}
	if g.members == nil {
		g.members = make(map[Member]struct{})
	}
	g.members[m] = struct{}{}
	return true
}

// Remove forgets a member that has closed.
func (g *Group) Remove(m Member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, present := g.members[m]
	if delete(g.members, m); present && g.ending && len(g.members) == 0 {
		close(g.empty)
	}
}

// Ending reports whether Shutdown or Close has been called.
func (g *Group) Ending() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ending
}

func (g *Group) end() []Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.ending {
		g.ending, g.empty = true, make(chan struct{})
		if len(g.members) == 0 {
			close(g.empty)
		}
	}
	return slices.Collect(maps.Keys(g.members))
}

// Shutdown drains every member and waits until all have left, or ctx ends.
func (g *Group) Shutdown(ctx context.Context) error {
	for _, m := range g.end() {
		m.Drain()
	}
	select {
	case <-g.empty:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close closes every member.
func (g *Group) Close() {
	for _, m := range g.end() {
		m.Close()
	}
}
