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
	history  *cost.History
	key      cost.Key
	expected cost.Estimate
}

func (f *forecast) make(ctx context.Context, history *cost.History, req *Request) gate.Deadline {
	deadline, ok := ctx.Deadline()
	opaque := req.Query == "" && req.Body != nil // nothing tells the cheap from the dear
	if !ok || history == nil || opaque {
		return gate.Deadline{}
	}
	f.history = history
	f.key = cost.Request{Pool: req.Pool, Group: req.Group, Query: req.Query, Segments: req.Segments, Options: req.Options}.Key()
	f.expected = history.Estimate(f.key, time.Now())
	return gate.Deadline{At: deadline, Typical: f.expected.Typical, Worst: f.expected.Worst}
}

// learn takes a request that ran out of time only as proof that the forecast was too low.
func (f *forecast) learn(ticket gate.Ticket, err error) {
	if f.history == nil {
		return
	}
	cutShort := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	if busy := ticket.BusyTime(); busy > 0 && (err == nil || cutShort && busy > f.expected.Typical) {
		f.history.Record(f.key, busy, time.Now())
	}
}
