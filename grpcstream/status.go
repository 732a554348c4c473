package grpcstream

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// statusCodes is searched in order.
var statusCodes = [...]struct {
	code  codes.Code
	kinds []error
}{
	{codes.Internal, []error{sched.ErrInternal, sched.ErrWouldDeadlock, errNotMarshaled}},
	{codes.Unavailable, []error{sched.ErrClosed, sched.ErrOverloaded, sched.ErrQueueTimeout, sched.ErrStaleEpoch, serve.ErrWriteTimeout}},
	{codes.ResourceExhausted, []error{sched.ErrResourceLimit, databuffer.ErrOverBudget, datatable.ErrTooLarge}},
	{codes.FailedPrecondition, []error{sched.ErrRejected}},
	{codes.PermissionDenied, []error{sched.ErrDenied}},
	{codes.InvalidArgument, []error{sched.ErrBadRequest}},
	{codes.DeadlineExceeded, []error{context.DeadlineExceeded}},
	{codes.Canceled, []error{context.Canceled}},
}

// StatusError turns one of tablewire's errors into the status that a gRPC method
// should return. What can be retried at once is Unavailable, a limit met while
// running is ResourceExhausted, and what can never run is FailedPrecondition.
// The message begins with the reason word of [sched.ExceptionFor].
//
// Any other error, nil included, is returned as it is.
func StatusError(err error) error {
	for _, s := range statusCodes {
		for _, kind := range s.kinds {
			if errors.Is(err, kind) {
				return status.Error(s.code, sched.ExceptionFor(err).Message)
			}
		}
	}
	return err
}
