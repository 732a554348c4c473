// Package timeslice interrupts a computing handler about five times a
// millisecond, to let the network be read and to give way to other requests.
//
// The gate puts a [Slicer] in each ticket's context. Code that loops, such as a table
// builder, finds it there and counts its steps with a [Pacer], which looks at the clock
// only now and then.
//
// At the end of a slice the handler parks: it waits for a moment in Go's network poller,
// so that goroutines with data to read get to run (network.go and park_linux.go).
// backoff.go turns parking off while it does more harm than good. Start reading at
// [Slicer.Check].
package timeslice

import (
	"context"
	"time"
)

// Length is the time between a handler's checks.
const Length = 200 * time.Microsecond

// A Holder is what runs in slices: a request with a permit.
type Holder interface {
	// GiveWay waits while other requests are due, and reports whether it did.
	GiveWay(ctx context.Context) (waited bool, err error)
}

// A Slicer times the slices of one request. Its goroutines share it.
type Slicer struct {
	Holder Holder
	// Helper is set if these are the slices of a request's helper, which only an idle server has.
	Helper bool
	began  moment // zero until the first look at the clock
}

// Key is the context key whose value is a *Slicer.
type Key struct{}

// From returns ctx's Slicer, or nil.
func From(ctx context.Context) *Slicer {
	s, _ := ctx.Value(Key{}).(*Slicer)
	return s
}

// Check ends the slice if it has run its length. A nil Slicer never does.
func (s *Slicer) Check(ctx context.Context) error {
	if s == nil {
		return nil
	}
	age := s.age(now())
	if age < Length {
		return nil
	}
	network.backoff.ran.Add(int64(age))
	_, err := s.end(ctx)
	return err
}

// Restart begins a new slice after a wait, in which others have had their turn.
func (s *Slicer) Restart() {
	if s != nil {
		s.began.set(now())
	}
}

// age returns how long the slice has run. The first look at the clock begins it.
func (s *Slicer) age(at time.Duration) time.Duration {
	began := s.began.get()
	if began == 0 {
		s.began.set(at)
		return 0
	}
	return at - began
}

// end returns the time at which the next slice begins.
func (s *Slicer) end(ctx context.Context) (time.Duration, error) {
	if other := network.sliced.get(); other > s.began.get() {
		network.crowded.set(other)
	}
	// A helper parks only if its handler has stopped doing so. If both did, they would
	// keep swapping processors, which costs a sixth of the rate.
	if !s.Helper || !network.polled.within(now(), loneInterval) {
		network.poll(Length) // one park a slice serves the handlers on every processor
	}
	// The slice stays ended meanwhile, so that the request's other goroutines stop too.
	waited, err := s.Holder.GiveWay(ctx)
	if waited {
		network.poll(0) // what overtook us may have left an answer for a writer to send
	}
	at := now()
	s.began.set(at)
	network.sliced.set(at)
	return at, err
}

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// within reports whether at is in the span that begins at from. A time before
// it is not, since a test's fake clock and the real one may both have been read.
func within(at, from, span time.Duration) bool { return uint64(at-from) < uint64(span) }
