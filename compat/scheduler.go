package compat

import (
	"context"
	"errors"
	"fmt"

	"github.com/tablewire/tablewire/internal/override"
	"github.com/tablewire/tablewire/sched"
)

// ErrNoMethod is wrapped by the error that [New] and the servers return for a
// scheduler with neither a SubmitResponse nor a Submit to call.
var ErrNoMethod = override.ErrNoMethod

var errNil = errors.New("compat: the scheduler is nil")

// Future is a future of a serialized table in one slice.
//
// Deprecated: Use [sched.Future].
type Future = sched.BytesFuture //nolint:staticcheck // deprecated along with it

// A Submitter is a scheduler that answers with byte slices.
//
// Deprecated: Implement [sched.Scheduler].
type Submitter interface {
	// Submit returns at once, with a future of the whole serialized table.
	// Ending ctx abandons the request, which never has a Sink.
	Submit(ctx context.Context, req *sched.Request) *Future
}

// Base lets a type that embeds it and declares Submit stand wherever a server
// wants a [sched.Scheduler]. Base itself answers nothing: servers refuse a type
// that adds no method to it, and callers in process go through [New].
type Base struct{ placeholder }

type placeholder = override.Placeholder

// A Scheduler offers both methods on top of one method of another scheduler.
// Make one with [New], [FromSubmit] or [FromSubmitResponse].
type Scheduler struct {
	responses sched.Scheduler
	slices    Submitter // nil if the chosen method is SubmitResponse
}

// New returns both methods for a scheduler that is a [sched.Scheduler], a
// [Submitter] or both. Every call goes to the method that is declared nearest
// to the outer type, so an override wins over what it embeds. SubmitResponse
// wins a tie. The error wraps [ErrNoMethod] if there is neither.
func New(scheduler any) (*Scheduler, error) {
	resolved, err := override.Resolve(scheduler)
	if err != nil {
		return nil, fmt.Errorf("compat: %w", err)
	}
	if wrapping, ok := resolved.(override.Wrapping); ok {
		return FromSubmit(wrapping.Submitter)
	}
	return FromSubmitResponse(resolved)
}

// FromSubmit sends every call to s.Submit, with no detection.
func FromSubmit(s Submitter) (*Scheduler, error) {
	if s == nil {
		return nil, errNil
	}
	return &Scheduler{responses: override.Wrapping{Submitter: s}, slices: s}, nil
}

// FromSubmitResponse sends every call to s.SubmitResponse, with no detection.
func FromSubmitResponse(s sched.Scheduler) (*Scheduler, error) {
	if s == nil {
		return nil, errNil
	}
	return &Scheduler{responses: s}, nil
}

// SubmitResponse implements [sched.Scheduler]. A slice from Submit is wrapped,
// not copied, and charged to the account in ctx, if there is one.
func (s *Scheduler) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	return s.responses.SubmitResponse(ctx, req)
}

// Submit gives the whole table in one slice, and ignores the request's Sink.
// A buffer from SubmitResponse is copied once.
//
// Deprecated: Use [Scheduler.SubmitResponse].
func (s *Scheduler) Submit(ctx context.Context, req *sched.Request) *Future {
	req = override.Whole(req)
	if s.slices != nil && len(req.Params) == 0 { // with parameters, SubmitResponse below returns the refusal
		return s.slices.Submit(ctx, req)
	}
	return s.responses.SubmitResponse(ctx, req).Bytes()
}
