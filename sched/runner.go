package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched/gate"
)

// Config configures a [Runner]. The zero value works.
type Config struct {
	// Gate decides whose turn it is. Runners and other work may share one. Nil
	// means a gate of the Runner's own, with the default limits.
	Gate *gate.Gate
	// BlockBytes is the size in bytes near which a stream is cut into blocks.
	// Zero means [datatable.DefaultBlockBytes].
	BlockBytes int
	// Logger receives handlers' panics. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Runner is the built-in [Scheduler]. It runs one handler under a gate.
type Runner struct {
	handler Handler
	config  Config
}

// New returns a scheduler that answers requests with handler.
func New(handler Handler, config Config) (*Runner, error) {
	if f, isFunc := handler.(HandlerFunc); handler == nil || isFunc && f == nil {
		return nil, errors.New("sched: the handler is nil")
	}
	if config.BlockBytes < 0 {
		return nil, fmt.Errorf("sched: BlockBytes is %d, and cannot be negative", config.BlockBytes)
	}
	config.BlockBytes = cmp.Or(config.BlockBytes, datatable.DefaultBlockBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Gate == nil {
		var err error
		if config.Gate, err = gate.New(gate.Config{}); err != nil {
			return nil, err
		}
	}
	return &Runner{handler, config}, nil
}

// Gate returns the gate that r runs under.
func (r *Runner) Gate() *gate.Gate { return r.config.Gate }

// SubmitResponse implements [Scheduler].
func (r *Runner) SubmitResponse(ctx context.Context, req *Request) *Future {
	t := &task{runner: r, req: req, ctx: ctx, future: new(Future)}
	if req.Timeout != 0 {
		// A server has usually applied the timeout already, and a timer is not free.
		if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > req.Timeout {
			t.ctx, t.stopTimer = context.WithTimeout(ctx, req.Timeout)
		}
	}
	r.config.Gate.Submit(t.ctx, gate.Request{Priority: req.Priority}, t.run, t.done)
	return t.future
}

// A task takes one request from the gate to its future.
type task struct {
	runner    *Runner
	req       *Request
	ctx       context.Context
	stopTimer context.CancelFunc
	future    *Future

	started bool
	table   *databuffer.Buffer
}

func (t *task) run(ctx context.Context, ticket *gate.Ticket) (err error) {
	t.started = true
	ctx = databuffer.WithAccount(ctx, ticket)
	res := newResult(ctx, t.req, ticket, t.runner.config)
	defer res.release()
	defer t.runner.config.recoverTo(&err, t.req)

	if err = t.runner.handler.Handle(ctx, t.req, res); err == nil {
		t.table, err = res.finish()
	}
	if err != nil && t.table == nil && ctx.Err() != nil {
		// Whatever failed, such as an interrupted query, did so because of this.
		err = contextError(ctx)
	}
	return err
}

func (t *task) done(err error) {
	if !t.started && t.ctx.Err() != nil && errors.Is(err, t.ctx.Err()) {
		if err = contextError(t.ctx); errors.Is(err, context.DeadlineExceeded) {
			err = errDeadlineInQueue
		}
	}
	if t.stopTimer != nil {
		t.stopTimer()
	}
	t.future.Settle(t.table, err)
}

// contextError matches both an ended context's error and its cause.
func contextError(ctx context.Context) error {
	cause := context.Cause(ctx)
	if errors.Is(cause, ctx.Err()) {
		return cause
	}
	return fmt.Errorf("%w (%w)", cause, ctx.Err())
}

// recoverTo, when deferred, turns a panic into an error. The panic's value may
// hold secrets, so only the log gets it.
func (c Config) recoverTo(err *error, req *Request) {
	if value := recover(); value != nil {
		c.Logger.Error("tablewire: panic while answering a request",
			"request", req.ID, "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
		*err = fmt.Errorf("%w: the handler panicked", ErrInternal)
	}
}
