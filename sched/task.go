package sched

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched/gate"
)

// A task takes one request from the gate to its future.
type task struct {
	runner    *Runner
	req       *Request
	ctx       context.Context
	stopTimer context.CancelFunc
	route     delivery.Route // nil unless the request came through one of our servers
	unrouted  delivery.Context
	future    Future
	meter     *meter // nil unless requests are observed
	forecast  forecast

	granted, started bool
	table            *databuffer.Buffer
}

// A payingHolder is a ticket as the route and the builder see it. Each conversion of a ticket would allocate.
type payingHolder interface {
	delivery.Holder
	databuffer.Account
}

func (t *task) run(ctx context.Context, ticket gate.Ticket) (err error) {
	t.granted = true
	var holder payingHolder = ticket
	if t.route != nil {
		if err := t.route.Begin(holder); err != nil {
			return err
		}
		t.unrouted.Context = ctx
		ctx = &t.unrouted
	}
	t.started = true
	defer func() { t.forecast.learn(ticket, err) }()
	ctx = databuffer.WithAccount(ctx, holder)
	var shed context.CancelCauseFunc
	if t.req.Sink != nil && t.route == nil {
		// Our servers know better when a reader has stopped, and shed it themselves.
		ctx, shed = context.WithCancelCause(ctx)
		defer shed(nil)
	}
	res := newResult(ctx, t.req, ticket, t.runner.config, shed)
	if res.stream != nil && t.route != nil && t.route.Encodes() {
		res.inline(t.route)
	}
	defer t.meter.addStream(res.stream)
	defer res.release()
	defer t.runner.config.recoverTo(&err, t.req)

	if err = t.awaitRoom(ctx, ticket); err == nil {
		t.meter.begin()
		err = t.runner.handler.Handle(ctx, t.req, res)
	}
	if idle := res.calls.close(); !idle && err == nil {
		err = errResultBusy
	}
	if err == nil {
		if t.route != nil && t.route.OwnFormat() && res.isBlank() {
			res.isOpaque = true // or the peer would get a table where it expects no bytes
		}
		t.table, err = res.finish()
		if t.route != nil && !res.isOpaque {
			t.route.Vouch(t.table, t.req.ID)
		}
	}
	if p, ok := errors.AsType[*gate.PanicError](err); ok {
		return t.runner.config.reportPanic(p.Value, p.Stack, t.req)
	}
	if err != nil && t.table == nil && ctx.Err() != nil {
		// Whatever failed, such as an interrupted query, did so because of this.
		err = t.interruption(ctx)
	}
	return err
}

// awaitRoom holds the handler back while its connection has a backlog, so that a peer that never reads is slowed.
func (t *task) awaitRoom(ctx context.Context, ticket gate.Ticket) error {
	for t.route != nil {
		wait := t.route.AwaitRoom()
		if wait == nil {
			break
		}
		if err := ticket.YieldTurn(ctx, func() error { return wait(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) interruption(ctx context.Context) error {
	err := contextError(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %s passed while the request was running", err, t.deadline())
	}
	return err
}

func (t *task) deadline() string {
	if t.req.Timeout > 0 {
		return fmt.Sprintf("the deadline (timeout %v)", t.req.Timeout)
	}
	return "the deadline"
}

func (t *task) done(_ context.Context, err error) {
	if p, ok := errors.AsType[*gate.PanicError](err); ok {
		err = t.runner.config.reportPanic(p.Value, p.Stack, t.req)
	}
	if !t.started && t.ctx.Err() != nil && errors.Is(err, t.ctx.Err()) {
		err = contextError(t.ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = deadlineInQueue(t.deadline())
		}
	}
	err = t.withFate(err)
	if t.route != nil && !t.granted {
		t.route.Leave()
	}
	if t.stopTimer != nil {
		t.stopTimer()
	}
	t.meter.end(t, err)
	t.future.Settle(t.table, err)
}

// withFate marks err with whether the request ran; see [NeverRan]. It does not wrap the
// errors that callers may compare with == or assert the type of.
func (t *task) withFate(err error) error {
	refusal, refused := err.(*gate.Error) //nolint:errorlint // only the bare error is meant
	switch {
	case t.started:
		return fate.Clear(err)
	case refused:
		return fate.TagNeverRan(new(*refusal))
	case err == nil || err == context.Canceled: //nolint:errorlint // likewise
		return err
	default:
		return fate.NeverRan(err)
	}
}

// contextError matches both an ended context's error and its cause.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w (%w)", cause, ctx.Err())
}

// recoverTo, when deferred, turns a panic into an error.
func (c Config) recoverTo(err *error, req *Request) {
	if value := recover(); value != nil {
		*err = c.reportPanic(value, debug.Stack(), req)
	}
}

// reportPanic logs a panic, and returns an error for the client. That leaves out the
// panic's value, which may hold secrets.
func (c Config) reportPanic(value any, stack []byte, req *Request) error {
	if value == nil {
		return fmt.Errorf("%w: the handler did not return", ErrInternal)
	}
	c.Logger.Error("tablewire: panic while answering a request", "request", req.ID, "panic", fmt.Sprint(value), "stack", string(stack))
	return fmt.Errorf("%w: the handler panicked", ErrInternal)
}
