// Package gate decides whose turn it is.
package gate

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Config configures a [Gate]. The zero value works.
type Config struct {
	// Permits is how many requests run at once. Zero means GOMAXPROCS.
	Permits int
}

// A Gate hands out permits by strict priority, and by arrival within one.
type Gate struct {
	mu      sync.Mutex
	free    int
	waiters [bands]list.List // of chan struct{}
}

// New returns a gate.
func New(config Config) (*Gate, error) {
	if config.Permits < 0 {
		return nil, fmt.Errorf("gate: %d permits; there must be at least 1", config.Permits)
	}
	if config.Permits == 0 {
		config.Permits = runtime.GOMAXPROCS(0)
	}
	return &Gate{free: config.Permits}, nil
}

// A Ticket is a granted request, and the account of its pages.
type Ticket struct {
	gate     *Gate
	priority Priority
	held     bool
	bytes    atomic.Int64
}

// Submit returns at once. Once the request is granted it calls run, and in every case it then calls done.
func (g *Gate) Submit(ctx context.Context, req Request, run func(context.Context, *Ticket) error, done func(error)) {
	if !req.Priority.valid() {
		done(fmt.Errorf("%w: %v", ErrRejected, req.Priority))
		return
	}
	t := &Ticket{gate: g, priority: req.Priority}
	wait := t.join(ctx, (*list.List).PushBack)
	go func() {
		err := errors.New("gate: the task did not return")
		defer t.Release()
		defer func() { done(err) }()
		if denied := wait(); denied != nil {
			err = denied
			return
		}
		err = run(ctx, t)
	}()
}

func (t *Ticket) join(ctx context.Context, push func(*list.List, any) *list.Element) (wait func() error) {
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free > 0 {
		g.free--
		t.held = true
		return ctx.Err
	}
	granted, queue := make(chan struct{}), &g.waiters[t.priority.band()]
	place := push(queue, granted)
	return func() error {
		select {
		case <-granted:
		case <-ctx.Done():
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		select {
		case <-granted:
			t.held = true
		default:
			queue.Remove(place)
		}
		return ctx.Err()
	}
}

// Release returns the permit. A second call does nothing.
func (t *Ticket) Release() {
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if !t.held {
		return
	}
	t.held = false
	for i := range g.waiters {
		if queue := &g.waiters[i]; queue.Len() > 0 {
			close(queue.Remove(queue.Front()).(chan struct{}))
			return
		}
	}
	g.free++
}

// Yield gives up the permit while wait runs.
func (t *Ticket) Yield(ctx context.Context, wait func() error) error {
	if wait == nil {
		return ctx.Err()
	}
	t.Release()
	if err := wait(); err != nil {
		return err
	}
	return t.join(ctx, (*list.List).PushFront)()
}

// Charge counts bytes that the request holds.
func (t *Ticket) Charge(bytes int64) error {
	t.bytes.Add(bytes)
	return nil
}

// Refund undoes a charge.
func (t *Ticket) Refund(bytes int64) { t.bytes.Add(-bytes) }
