package serve

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/cancelwatch"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// A Link is a transport's side of one call.
type Link interface {
	// Send is the sink of a streamed response.
	Send(ctx context.Context, block *databuffer.Buffer) error
	// Finish takes what is left to send. It is called once, after every Send,
	// and must not block. The link calls [Call.End] when that has left.
	Finish(Response)
	// AwaitRoom is as in [delivery.Route].
	AwaitRoom() (wait func(context.Context) error)
	// Shed drops the response, for a higher priority that needs its memory. It must not block.
	Shed(cause error)
}

// A Response is what is left to send when a request ends.
type Response struct {
	// Block is set if a streaming client's rows came whole. It goes first.
	Block *databuffer.Buffer
	// Last is nil only if [Config.Encode] failed.
	Last *databuffer.Buffer
	// Err is the failure that Last reports, if the request failed.
	Err error
	// Refused is set if the request never reached the scheduler.
	Refused bool
}

// A Call is one request, from its decoding until its response has left.
type Call struct {
	Request sched.Request
	// Hold pays for Request, which the call and the gate keep until the end.
	Hold Hold

	server *Server
	conn   *Conn
	link   Link
	route  callContext
	ctx    context.Context
	endCtx context.CancelCauseFunc // only for cancel
	slot   cancelwatch.Slot
	isRoot bool // nothing but cancel ends ctx

	id        int64 // the client matches on it, whatever a hook does
	streaming bool
	counted   bool // towards its connection's limit, until it has an outcome
	attempts  attempts
	blocks    blockOrder
	stopTimer func()
	ownSink   sched.Sink // as it was given to the scheduler

	// These are set only by [Server.Exchange] and [Server.Judge].
	offer        delivery.Offer
	encoderBytes int64
	onAdmission  func() // takes the scheduler's place

	concluded atomic.Bool

	// These are guarded by the Conn.
	listed     bool
	prev, next *Call
}

// Init readies c for a decoder to fill in its Request. Start, Refuse or End must follow.
func (s *Server) Init(ctx context.Context, c *Call, conn *Conn, link Link) {
	c.server, c.conn, c.link, c.Hold = s, conn, link, s.NewHold()
	c.Request.Priority, c.Request.Timeout = s.intake.DefaultPriority, s.intake.DefaultTimeout
	c.ctx, c.endCtx = context.WithCancelCause(ctx)
	c.isRoot = ctx.Done() == nil
}

func (c *Call) cancel(cause error) {
	c.endCtx(cause)
	c.slot.Fire()
}

// A callContext is what the scheduler gets.
type callContext struct {
	delivery.Context
	slot *cancelwatch.Slot // nil if the context can end without [Call.cancel]
}

// CancelSlot is for [cancelwatch.Of].
func (c *callContext) CancelSlot() *cancelwatch.Slot { return c.slot }

// Link returns what Init was given.
func (c *Call) Link() Link { return c.link }

// An Arrival is what a transport knows of a request, beyond its content.
type Arrival struct {
	Peer sched.Peer
	// Size is about how much memory the request holds. See [SizeOf].
	Size int64
	// Streaming is set if the client wants blocks.
	Streaming bool
	// Encoder, if set, stands between those blocks and a [Stream].
	Encoder Encoder
	// EncoderBytes is reserved for what the Encoder keeps throughout, such as a compressor.
	EncoderBytes int64
	// Answer, if set, takes the scheduler's place once the intake has admitted the
	// request. It is for an answer that is no query's, and offers its rows to the Encoder.
	Answer func(ctx context.Context, req *sched.Request, offer func(rows any) error) error
}

// Start takes a decoded request through the intake to the scheduler, or refuses it. It never waits.
func (c *Call) Start(a Arrival) {
	c.counted = true
	var overLimit error
	if limit := c.server.MaxInFlight; c.conn.inFlight.Add(1) > int64(limit) {
		overLimit = tooManyRequests(limit)
	}
	c.start(a, overLimit)
}

func (c *Call) start(a Arrival, overLimit error) {
	c.id, c.streaming = c.Request.ID, a.Streaming
	if err := c.admit(a, overLimit); err != nil {
		c.refuse(err)
		return
	}
	if c.server.intake.Authenticate == nil {
		c.submit(0)
	} else {
		c.authenticate(a.Peer)
	}
}

// submit gives the request to the scheduler. spent is the part of its timeout that has gone.
func (c *Call) submit(spent time.Duration) {
	if c.onAdmission != nil {
		c.onAdmission()
		return
	}
	if err := c.server.checkParams(c.Request.Params); err != nil {
		c.refuse(err)
		return
	}
	ctx, stopTimer := c.ctx, func() {}
	if c.Request.Timeout > 0 {
		ctx, stopTimer = context.WithTimeout(ctx, c.Request.Timeout-spent)
	}
	c.stopTimer, c.Request.Sink = stopTimer, nil
	if c.streaming {
		c.ownSink = c.sendBlock
		c.Request.Sink = c.ownSink
	}
	// Only the scheduler's context has the route. Otherwise a request that an intake hook
	// makes would be counted as an attempt at this one.
	c.route.Context = delivery.Context{Context: ctx, Route: (*route)(c)}
	if c.isRoot && ctx == c.ctx {
		c.route.slot = &c.slot
	}
	future, err := c.callScheduler(&c.route)
	if err != nil {
		c.conclude(nil, err)
		return
	}
	future.Then(c.conclude)
	c.withdrawIfDraining()
}

// conclude answers with the request's first outcome.
func (c *Call) conclude(table *databuffer.Buffer, err error) {
	if c.concluded.Swap(true) {
		table.Release()
		return
	}
	if c.streaming {
		c.blocks.close(func() { c.respond(table, err) })
	} else {
		c.respond(table, err)
	}
}

func (c *Call) respond(table *databuffer.Buffer, err error) {
	response := c.shape(table, err, c.streaming)
	c.stopTimer()
	c.cancel(nil)
	c.Hold.answer()
	c.finish(response)
}

func (c *Call) callScheduler(ctx context.Context) (future *sched.Future, err error) {
	defer c.server.Recover(&err, "the scheduler")
	delivery.Guarded(func() { future = c.server.scheduler.SubmitResponse(ctx, &c.Request) })
	if future == nil {
		return nil, fmt.Errorf("%w: the scheduler returned no future", sched.ErrInternal)
	}
	return future, nil
}

func (c *Call) finish(response Response) {
	if c.counted {
		c.conn.inFlight.Add(-1)
	}
	c.link.Finish(response)
}

// Refuse answers a request that could not be decoded.
func (c *Call) Refuse(err error) {
	c.id = c.Request.ID
	c.refuse(err)
}

func (c *Call) refuse(err error) {
	err = fate.NeverRan(fate.Clear(err))
	c.cancel(err)
	c.server.ReportRefusal(&c.Request, err)
	c.Request = sched.Request{ID: c.id} // drop the rest, which is no longer charged for while the refusal waits to be written
	c.Hold.Release()
	c.finish(Response{Last: c.server.Failure(&c.Request, err), Err: err, Refused: true})
}

// Cancel stops the request. A nil cause means [context.Canceled].
func (c *Call) Cancel(cause error) { c.cancel(cause) }

// End notes that the last byte has been written or dropped. It may run the user's code, so no lock may be held.
func (c *Call) End() {
	c.cancel(nil)
	c.conn.unregister(c)
	c.Hold.Release()
	c.attempts.end()
}
