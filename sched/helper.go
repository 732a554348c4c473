package sched

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A host is the request that a helper works for, as the gate sees it. See gate/helper.go.
type host interface {
	timeslice.Holder
	HasRoomForHelper(processors int, bytes int64) bool
	HasReserved(bytes int64) bool
	SetHelped(bool)
}

// A helper encodes blocks while the handler builds more, if a processor would otherwise be idle.
// The two share the request's permit, and each yields when it waits.
type helper struct {
	ctx    context.Context
	host   host
	yield  func(wait func() error) error
	encode func(context.Context, *databuffer.Buffer) error

	mu      sync.Mutex
	changed sync.Cond
	running bool
	queue   []*databuffer.Buffer // given, and not yet begun
	err     error
}

func newHelper(ctx context.Context, host host, yield func(wait func() error) error, encode func(context.Context, *databuffer.Buffer) error) *helper {
	h := &helper{host: host, yield: yield, encode: encode}
	h.changed.L = &h.mu
	// With slices of its own, it counts as a second handler, so the real one parks after every slice.
	h.ctx = context.WithValue(ctx, timeslice.Key{}, &timeslice.Slicer{Holder: host, Helper: true})
	return h
}

// available reports whether the server is idle enough, and the request sure of so many bytes.
func (h *helper) available(bytes int64) bool {
	return h.host.HasRoomForHelper(runtime.GOMAXPROCS(0), bytes)
}

// give takes ownership of block, and returns once the handler may build another. The error is an earlier block's, or the wait's.
//
// If the reservation allows, one block may wait in between. In lockstep, each side's slow blocks would stop the other, which costs a sixth of the rate.
func (h *helper) give(block *databuffer.Buffer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.err != nil:
		block.Release()
	case h.running:
		h.queue = append(h.queue, block)
	default:
		h.running = true
		h.host.SetHelped(true)
		go h.run(block)
	}
	return h.awaitLocked(func() bool {
		return len(h.queue) == 0 || len(h.queue) == 1 && h.host.HasReserved(inlineBlockBytes)
	})
}

// join waits until every block has been encoded.
func (h *helper) join() error {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.awaitLocked(func() bool { return !h.running })
}

func (h *helper) awaitLocked(done func() bool) error {
	if done() {
		return h.err
	}
	h.mu.Unlock()
	err := h.yield(func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		for !done() {
			h.changed.Wait()
		}
		return nil
	})
	h.mu.Lock()
	return cmp.Or(h.err, err)
}

// run takes each next block itself, so that encoding never waits for the handler to be scheduled.
func (h *helper) run(block *databuffer.Buffer) {
	defer func() {
		if block != nil {
			h.take(errSinkExited)
		}
	}()
	timeslice.From(h.ctx).Restart()
	for block != nil {
		block = h.take(h.encode(h.ctx, block))
	}
}

// take ends a block with its outcome, and returns the next. It ends the run if there is none, or after a failure.
func (h *helper) take(outcome error) (block *databuffer.Buffer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.changed.Broadcast()
	if h.err = outcome; outcome == nil && len(h.queue) > 0 {
		block = h.queue[0]
		h.queue = slices.Delete(h.queue, 0, 1)
		return block
	}
	for _, dropped := range h.queue {
		dropped.Release()
	}
	h.queue, h.running = nil, false
	h.host.SetHelped(false)
	return nil
}
