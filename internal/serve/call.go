// Package serve takes a decoded request to the scheduler and shapes what comes
// back, in the same way for every server.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/override"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A Front is the part of a server that does not depend on its transport.
type Front struct {
	scheduler sched.Scheduler
	intake    sched.Intake
	budget    *Budget
	// Logger is never nil. Text from a peer goes only into attributes, which handlers quote.
	Logger *slog.Logger
	// Encode, if set, makes each frame, and responses need not be tables.
	Encode func(sched.Reply) *databuffer.Buffer
}

// NewFront checks a server's settings, and decides once whether requests go to
// the scheduler's SubmitResponse or to a byte-slice Submit that overrides it.
// A nil budget means one of the front's own.
func NewFront(scheduler sched.Scheduler, intake sched.Intake, budget *Budget, logger *slog.Logger) (*Front, error) {
	if scheduler == nil {
		return nil, errors.New("tablewire: the server has no Scheduler")
	}
	if budget == nil {
		budget = new(Budget)
	} else if budget.Limit < 0 {
		return nil, errors.New("tablewire: the limit of a request budget cannot be negative")
	}
	scheduler, err := override.Resolve(scheduler)
	if err != nil {
		return nil, fmt.Errorf("tablewire: %w", err)
	}
	return &Front{scheduler: scheduler, intake: intake, budget: budget, Logger: cmp.Or(logger, slog.Default())}, nil
}

// A Call is one request, from its decoding until its last table is made.
type Call struct {
	delivery.Tracker
	Request sched.Request
	// Hold pays for Request. The server releases it when the response has left,
	// since the call and the gate keep the request until then.
	Hold Hold

	front  *Front
	ctx    context.Context
	cancel context.CancelCauseFunc
	blocks blockOrder
}

// Init readies c for a decoder to fill in its Request. The caller must later call Start or Cancel.
func (f *Front) Init(ctx context.Context, c *Call) {
	c.front, c.OwnFormat, c.Hold = f, f.Encode != nil, f.NewHold()
	c.Request.Priority, c.Request.Timeout = f.intake.DefaultPriority, f.intake.DefaultTimeout
	c.ctx, c.cancel = context.WithCancelCause(delivery.With(ctx, &c.Tracker))
}

// Cancel stops the request. A nil cause means [context.Canceled].
func (c *Call) Cancel(cause error) { c.cancel(cause) }

// CancelIfWaiting answers the request with [delivery.ErrWithdrawn], unless it has begun.
func (c *Call) CancelIfWaiting() {
	if c.Withdraw() {
		c.cancel(delivery.ErrWithdrawn)
	}
}

// A Response is what is left to send when a request ends.
type Response struct {
	// Block is set if a streaming client's rows came whole. It goes first.
	Block *databuffer.Buffer
	// Last is nil only if [Front.Encode] failed.
	Last *databuffer.Buffer
}

// Admit applies the request's keys and the server's rules to it.
func (c *Call) Admit(peer sched.Peer) (err error) {
	req, intake := &c.Request, &c.front.intake
	if err := wire.ApplyOptions(req); err != nil {
		return BadRequest(err)
	}
	if intake.MaxPriority != nil {
		req.Priority = min(req.Priority, *intake.MaxPriority)
	}
	if intake.Check == nil {
		return nil
	}
	defer c.front.Recover(&err, "Intake.Check")
	if err = intake.Check(c.ctx, peer, req); err != nil && sched.ExceptionFor(err).Code == datatable.CodeExecution {
		return fmt.Errorf("%w: %w", sched.ErrDenied, err)
	}
	return err
}

// Start submits an admitted request. If send is not nil, the client wants a
// stream. finish is called once, after every call of send, and must not block.
func (c *Call) Start(send sched.Sink, finish func(Response)) {
	ctx, stopTimer := c.ctx, func() {}
	if c.Request.Timeout > 0 {
		ctx, stopTimer = context.WithTimeout(ctx, c.Request.Timeout)
	}
	if c.Request.Sink = nil; send != nil {
		c.Request.Sink = c.sink(send)
	}
	conclude := func(table *databuffer.Buffer, err error) {
		c.blocks.close(func() {
			response := c.shape(table, err, send != nil)
			stopTimer()
			c.cancel(nil)
			c.Hold.answer()
			finish(response)
		})
	}
	if future, err := c.submit(ctx); err != nil {
		conclude(nil, err)
	} else {
		future.Then(conclude)
	}
}

func (c *Call) submit(ctx context.Context) (future *sched.Future, err error) {
	defer c.front.Recover(&err, "the scheduler")
	if future = c.front.scheduler.SubmitResponse(ctx, &c.Request); future == nil {
		return nil, fmt.Errorf("%w: the scheduler returned no future", sched.ErrInternal)
	}
	return future, nil
}

// Recover turns a panic in the user's code into an error. It must be deferred.
func (f *Front) Recover(err *error, where string) {
	if value := recover(); value != nil {
		f.Logger.Error("tablewire: panic in "+where, "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
		*err = fmt.Errorf("%w: %s panicked", sched.ErrInternal, where)
	}
}

// BadRequest marks a decoder's error as the client's fault, unless it already has a kind.
func BadRequest(err error) error {
	if sched.ExceptionFor(err).Code != datatable.CodeExecution {
		return err
	}
	return fmt.Errorf("%w: %w", sched.ErrBadRequest, err)
}
