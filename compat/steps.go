package compat

import (
	"context"

	"github.com/tablewire/tablewire/internal/override"
	"github.com/tablewire/tablewire/sched"
)

// NewTask returns the work of answering req, for a scheduler's own queue, and a
// future of the whole table. If ctx ends first, the future fails without
// waiting for run.
//
// Deprecated: Use [sched.Runner.NewTask], whose future gives a buffer.
func NewTask(ctx context.Context, r *sched.Runner, req *sched.Request) (run func(), future *Future) {
	run, paged := r.NewTask(ctx, override.Whole(req))
	return run, paged.Bytes()
}

// ProcessAndSerialize answers req with a copy of the whole table, and returns
// once the handler has stopped. A partial result gives an error too.
//
// Deprecated: Use [sched.Runner.Process], which returns a buffer.
func ProcessAndSerialize(ctx context.Context, r *sched.Runner, req *sched.Request) ([]byte, error) {
	table, err := r.Process(ctx, override.Whole(req))
	if table == nil {
		return nil, err
	}
	defer table.Release()
	return table.Bytes(), err
}

// ErrorResponse returns the metadata-only table that answers a request with err.
//
// Deprecated: Use [sched.ErrorResponse], which returns a buffer.
func ErrorResponse(requestID int64, err error) []byte {
	table := sched.ErrorResponse(requestID, err)
	defer table.Release()
	return table.Bytes()
}

// ShuttingDownResponse returns the table that says that the server is shutting down.
//
// Deprecated: Use [sched.ErrorResponse] with [sched.ErrClosed].
func ShuttingDownResponse(requestID int64) []byte { return ErrorResponse(requestID, sched.ErrClosed) }

// OutOfCapacityResponse returns the table that says that the server is out of capacity.
//
// Deprecated: Use [sched.ErrorResponse] with [sched.ErrOverloaded].
func OutOfCapacityResponse(requestID int64) []byte {
	return ErrorResponse(requestID, sched.ErrOverloaded)
}
