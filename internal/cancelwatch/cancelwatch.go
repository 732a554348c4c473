// Package cancelwatch lets a queued request learn that its call was cancelled, without
// allocating. [context.AfterFunc] allocates six times, and under load nearly every request queues.
package cancelwatch

import (
	"context"
	"sync"
)

// A Watcher is told of a cancellation, on a goroutine of its own.
type Watcher interface{ Cancelled() }

// A Slot has room for one watcher of a context. Whoever cancels that context then calls Fire.
type Slot struct {
	mu      sync.Mutex
	watcher Watcher
	fired   bool
}

// Of returns ctx's slot, or nil. A context that is derived from ctx has none, since it may end for other reasons.
func Of(ctx context.Context) *Slot {
	if owner, ok := ctx.(interface{ CancelSlot() *Slot }); ok {
		return owner.CancelSlot()
	}
	return nil
}

// Watch reports whether w has the slot. It has not if the slot is nil, is taken or has fired.
func (s *Slot) Watch(w Watcher) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	free := s.watcher == nil && !s.fired
	if free {
		s.watcher = w
	}
	return free
}

// Leave frees the slot. Only the watcher that has it may call this, and it may have been told already.
func (s *Slot) Leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = nil
}

// Fire tells the watcher, if there is one.
func (s *Slot) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher != nil {
		go s.watcher.Cancelled()
	}
	s.watcher, s.fired = nil, true
}
