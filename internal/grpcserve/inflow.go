package grpcserve

import (
	"slices"
	"sync"

	"github.com/tablewire/tablewire/internal/serve"
)

// An arrival is a call that is in RecvMsg.
type arrival struct {
	ended chan error // has room for RecvMsg's outcome and for a refusal
	start int64      // the inflow's total when it began
}

// An inflow charges the requests that are arriving on one connection. gRPC shows
// nothing of a message until it is whole, so this counts what the socket has
// given while calls were receiving, less the messages that came of it.
type inflow struct {
	mu       sync.Mutex
	arrivals []*arrival // oldest first
	total    int64
	pending  int64 // an estimate of what the arrivals hold together
	hold     serve.Hold
}

func (f *inflow) begin(server *serve.Server, a *arrival) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.arrivals) == 0 {
		f.hold = server.NewHold()
	}
	a.start = f.total
	f.arrivals = append(f.arrivals, a)
}

// end forgets a call, whose message took at least size bytes of the socket's.
func (f *inflow) end(a *arrival, size int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.arrivals, a); i >= 0 {
		f.arrivals = slices.Delete(f.arrivals, i, i+1)
		f.settleLocked(f.pending - int64(size))
	}
}

// settleLocked lowers the estimate, which cannot be more than has come since the oldest call began.
func (f *inflow) settleLocked(pending int64) {
	f.pending = 0
	if len(f.arrivals) > 0 {
		f.pending = max(0, min(pending, f.total-f.arrivals[0].start))
	}
	f.hold.Shrink(f.pending)
}

// add counts bytes from the socket, and refuses calls if there is no room for them.
func (f *inflow) add(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.arrivals) == 0 {
		return
	}
	f.total += int64(n)
	f.pending += int64(n)
	for f.pending > serve.SmallRequest {
		suspects := f.suspectsLocked()
		var err error
		if suspects == 1 {
			err = f.hold.Arrive(f.pending, f.pending)
		} else {
			err = f.hold.ArriveTogether(f.pending)
		}
		if err == nil {
			return
		}
		// Refuse only the newer half. If all were refused, calls that are retried together
		// might never succeed.
		spared := suspects / 2
		for _, a := range f.arrivals[spared:suspects] {
			a.ended <- err
		}
		f.arrivals = slices.Delete(f.arrivals, spared, suspects)
		f.settleLocked(f.pending / int64(suspects) * int64(max(spared, 1)))
	}
}

// suspectsLocked returns how many calls have been receiving for long enough to have a large request.
func (f *inflow) suspectsLocked() int {
	n := 0
	for n < len(f.arrivals) && f.total-f.arrivals[n].start > serve.SmallRequest {
		n++
	}
	return n
}
