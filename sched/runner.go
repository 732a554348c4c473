package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/sched/internal/cost"
)

// Config configures a [Runner]. The zero value works.
type Config struct {
	// Gate decides whose turn it is. Runners and other work may share one. Nil
	// means a gate of the Runner's own, with the default limits.
	Gate *gate.Gate
	// BlockBytes is the size in bytes near which a stream is cut into blocks.
	// Zero means [datatable.DefaultBlockBytes].
	BlockBytes int
	// Parts is how many goroutines [Result.Parallel] could use, for requests that
	// do not say. Zero means GOMAXPROCS, but 1 under the gate's worker limits,
	// where every request would reserve that many.
	Parts int
	// NoEarlyRefusal begins every request whose deadline has not passed. Otherwise
	// one that must wait gets [ErrOverloaded] as soon as it could not finish in
	// time, judging by how long requests like it have lately held a permit.
	//
	// The estimate comes from the last 8 requests with the same query, parameters, options,
	// segments, pool and group, if the latest ended within 10 s. A new query is judged by
	// those of its pool and group whose first 512 bytes differ only in numbers and quoted
	// text, once there have been 8 of them. Otherwise it is never refused for this, and nor is
	// a request that has only a Body.
	NoEarlyRefusal bool
	// MeasureSerialization adds Pinot's statistic "responseSerializationCpuTimeNs"
	// to each whole table: the CPU time that joining its sections took. It costs
	// two system calls a request, and does nothing except on Linux.
	MeasureSerialization bool
	// AcceptParams says that the handler honours [Request.Params]. Otherwise a
	// request that has any gets [ErrBadRequest], and the handler is not called.
	AcceptParams bool
	// Logger receives handlers' panics. Nil means [slog.Default].
	Logger *slog.Logger
	// Observe, if set, is called once for each request, when it has ended and any
	// server has written or dropped its last byte. Calls are concurrent, and must
	// not block. Package prommetrics has one.
	Observe func(Report)
}

// A Runner is the built-in [Scheduler]. It runs one handler under a gate.
type Runner struct {
	handler Handler
	config  Config
	limited bool // whether every request is under the worker limits
	cores   int
	costs   *cost.History // nil without early refusal
}

// New returns a scheduler that answers requests with handler.
func New(handler Handler, config Config) (*Runner, error) {
	if f, isFunc := handler.(HandlerFunc); handler == nil || isFunc && f == nil {
		return nil, errors.New("sched: the handler is nil")
	}
	if config.BlockBytes < 0 || config.Parts < 0 {
		return nil, fmt.Errorf("sched: BlockBytes is %d and Parts is %d, and neither can be negative", config.BlockBytes, config.Parts)
	}
	config.BlockBytes = cmp.Or(config.BlockBytes, datatable.DefaultBlockBytes)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Gate == nil {
		var err error
		config.Gate, err = gate.New(gate.Config{})
		if err != nil {
			return nil, err
		}
	}
	policy := config.Gate.Stats().Policy
	r := &Runner{handler: handler, config: config, limited: policy == gate.BoundedFCFS || policy == gate.TokenBucket, cores: runtime.GOMAXPROCS(0)}
	if !config.NoEarlyRefusal {
		r.costs = new(cost.History)
	}
	return r, nil
}

// Gate returns the gate that r runs under.
func (r *Runner) Gate() *gate.Gate { return r.config.Gate }

// SubmitResponse implements [Scheduler].
func (r *Runner) SubmitResponse(ctx context.Context, req *Request) *Future {
	route := delivery.Enter(ctx)
	t := &task{runner: r, req: req, ctx: ctx, route: route, meter: newMeter(&r.config, req)}
	t.future.origin = r.originOf(req, route)
	if err := r.checkParams(req.Params); err != nil {
		t.done(ctx, err)
		return &t.future
	}
	if req.Timeout != 0 {
		// A server has usually applied the timeout already, and a timer is not free.
		if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > req.Timeout {
			t.ctx, t.stopTimer = context.WithTimeout(ctx, req.Timeout)
		}
	}
	needs := r.needs(req, route)
	needs.Deadline = t.forecast.make(t.ctx, r.costs, req)
	r.config.Gate.Submit(t.ctx, needs, t.run, t.done)
	return &t.future
}

func (r *Runner) originOf(req *Request, route delivery.Route) origin {
	return origin{id: req.ID, logger: r.config.Logger, route: route}
}

// minWholeBytes lets a small response run to its end on what it reserved.
const minWholeBytes = 4 * databuffer.PageSize

func (r *Runner) needs(req *Request, route delivery.Route) gate.Request {
	needs := gate.Request{
		Priority: req.Priority, Secondary: req.Secondary,
		Pool: req.Pool, Group: req.Group, Workload: req.Workload, Label: req.Query,
		MemoryEstimate: req.MemoryEstimate, MinMemory: minWholeBytes, Parts: cmp.Or(req.Parts, r.config.Parts),
	}
	if needs.Parts == 0 && !r.limited && !req.Secondary {
		needs.Parts = r.cores
	}
	if req.Sink != nil {
		needs.MinMemory += 2 * int64(r.config.BlockBytes)
	}
	if route != nil {
		needs.MinMemory += route.EncoderBytes()
	}
	return needs
}
