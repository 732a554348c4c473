package sched

import (
	"context"
	"errors"
	"time"

	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/sched/internal/cost"
)

// A forecast tells the gate what a request with a deadline will cost, and
// learns from what it did. The zero value does neither.
type forecast struct {
	history *cost.History
	key     cost.Key
}

func (f *forecast) make(ctx context.Context, history *cost.History, req *Request) gate.Deadline {
	deadline, ok := ctx.Deadline()
	opaque := req.Query == "" && req.Body != nil // with no text, there is no telling a cheap request from a costly one
	if !ok || history == nil || opaque {
		return gate.Deadline{}
	}
	f.history = history
	f.key = cost.Request{Pool: req.Pool, Group: req.Group, Query: req.Query, Segments: req.Segments, Options: req.Options, Params: req.Params}.Key()
	expected := history.Estimate(f.key, time.Now())
	return gate.Deadline{At: deadline, Typical: expected.Typical, Worst: expected.Worst}
}

// learn records how long the request held a permit. It ignores one that failed for a
// reason other than its context, since that may have done none of its work.
func (f *forecast) learn(ticket gate.Ticket, err error) {
	if f.history == nil {
		return
	}
	switch busy := ticket.BusyTime(); {
	case busy == 0:
	case err == nil:
		f.history.Record(f.key, busy, time.Now())
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		f.history.RecordCut(f.key, busy, time.Now())
	}
}
