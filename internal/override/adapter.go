package override

import (
	"context"
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// A Submitter is a scheduler with the byte-slice method.
type Submitter interface {
	Submit(ctx context.Context, req *sched.Request) *sched.BytesFuture //nolint:staticcheck // this package exists to support it
}

// errParams refuses parameters for a [Submitter], whose method is older than they are.
var errParams = fmt.Errorf("%w: a byte-slice scheduler takes no parameters", sched.ErrBadRequest)

// Wrapping is a scheduler that wraps the slices of a [Submitter], without copying them.
type Wrapping struct{ Submitter Submitter }

// SubmitResponse implements [sched.Scheduler]. The slice is charged to the
// account in ctx, if there is one.
func (w Wrapping) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	if len(req.Params) > 0 {
		future := new(sched.Future)
		future.Settle(nil, fate.NeverRan(errParams))
		return future
	}
	submitted := w.Submitter.Submit(ctx, Whole(req))
	if submitted == nil {
		return failed("the scheduler's Submit returned no future")
	}
	future := new(sched.Future)
	submitted.Then(func(data []byte, err error) {
		if data == nil {
			future.Settle(nil, err)
			return
		}
		table := databuffer.Wrap(data)
		if refused := table.MoveTo(databuffer.AccountFrom(ctx)); refused != nil {
			table.Release()
			table, err = nil, refused
		}
		future.Settle(table, err)
	})
	return future
}

// Whole returns req without its sink, so that the future gets every row.
func Whole(req *sched.Request) *sched.Request {
	if req.Sink == nil {
		return req
	}
	whole := *req
	whole.Sink = nil
	return &whole
}

func failed(why string) *sched.Future {
	future := new(sched.Future)
	future.Settle(nil, fmt.Errorf("%w: %s", sched.ErrInternal, why))
	return future
}
