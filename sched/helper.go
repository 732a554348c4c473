package sched

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A host is the request that a helper works for, as the gate sees it.
type host interface {
	timeslice.Holder
	HasRoomForHelper(processors int) bool
	SetHelping(bool)
}

// A helper encodes one block while the handler builds the next, if a processor would otherwise be idle.
//
// The two share the request's permit. It is given up only while both wait: the helper for the
// reader, and the handler for the helper. If the helper gave it up alone, a stalled reader
// would let the handler compute with none.
type helper struct {
	ctx    context.Context
	host   host
	yield  delivery.Pause
	encode func(context.Context, *databuffer.Buffer) error

	mu      sync.Mutex
	changed sync.Cond
	state   helperState
	next    *databuffer.Buffer // the handler waits until this is taken
	joiners int                // who wait for the end: the handler, or a goroutine that has outlived it
	yielded bool               // one of those who wait has given up the permit
	err     error
}

type helperState uint8

const (
	helperIdle helperState = iota
	helperComputing
	helperWaiting
)

// newHelper returns nil unless ctx is a gate's.
func newHelper(ctx context.Context, yield delivery.Pause, encode func(context.Context, *databuffer.Buffer) error) *helper {
	slicer := timeslice.From(ctx)
	if slicer == nil {
		return nil
	}
	host, ok := slicer.Holder.(host)
	if !ok {
		return nil
	}
	h := &helper{host: host, yield: yield, encode: encode}
	h.changed.L = &h.mu
	// With slices of its own, it counts as a second handler does, and the network is read as often.
	h.ctx = delivery.WithPause(context.WithValue(ctx, timeslice.Key{}, &timeslice.Slicer{Holder: host, Idle: true}), h.pause)
	return h
}

// available reports whether the server is idle enough. A nil helper never is.
func (h *helper) available() bool {
	return h != nil && h.host.HasRoomForHelper(runtime.GOMAXPROCS(0))
}

// give takes ownership of block, and returns once its encoding has begun. The error is an earlier block's, or the wait's.
func (h *helper) give(block *databuffer.Buffer) error {
	h.update(func() {
		h.next = block
		if h.state == helperIdle {
			h.state = helperComputing
			go h.run()
		}
	})
	return h.wait(func() bool { return h.next == nil })
}

// join waits until every block has been encoded.
func (h *helper) join() error {
	if h == nil {
		return nil
	}
	h.update(func() { h.joiners++ })
	defer h.update(func() { h.joiners-- })
	return h.wait(func() bool { return h.state == helperIdle })
}

// wait gives up the permit for as long as the helper is in a wait that it began before.
func (h *helper) wait(done func() bool) (err error) {
	var stalled bool
	h.update(func() {
		stalled = h.state == helperWaiting && !h.yielded && !done()
		h.yielded = h.yielded || stalled
	})
	if stalled {
		err = h.yield(func() error {
			h.await(func() bool { return h.state != helperWaiting })
			return nil
		})
		h.update(func() { h.yielded = false })
	}
	h.await(done)
	h.update(func() { err = cmp.Or(h.err, err) })
	return err
}

// run takes each block itself, so that encoding never waits for the handler to be scheduled.
func (h *helper) run() {
	var err error
	defer func() {
		if err != nil {
			h.take(err)
		}
	}()
	for err == nil {
		block := h.take(nil)
		if block == nil {
			return
		}
		err = errSinkExited // unless it returns
		err = h.encode(h.ctx, block)
	}
}

// take returns the next block. If there is none, or there has been a failure, the helper becomes idle.
func (h *helper) take(failure error) (block *databuffer.Buffer) {
	h.update(func() {
		block, h.next, h.err = h.next, nil, cmp.Or(h.err, failure)
		if h.err != nil {
			block.Release()
			block = nil
		}
		if block == nil {
			h.state = helperIdle
		}
		h.host.SetHelping(block != nil)
	})
	return block
}

// pause is the encoder's [delivery.Pause].
func (h *helper) pause(wait func() error) error {
	h.host.SetHelping(false)
	defer h.host.SetHelping(true)
	var alone bool
	h.update(func() {
		alone = h.next != nil || h.joiners > 0
		if !alone {
			h.state = helperWaiting
		}
	})
	if alone {
		return h.yield(wait)
	}
	err := wait()
	h.update(func() { h.state = helperComputing })
	h.await(func() bool { return !h.yielded })
	return err
}

func (h *helper) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.changed.Broadcast()
}

func (h *helper) await(done func() bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for !done() {
		h.changed.Wait()
	}
}
