package flightserver

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

var errReadOnly = status.Error(codes.Unimplemented, "this server only answers queries: it has no writes and no transactions")

func isStatus(err error) bool {
	_, ok := err.(interface{ GRPCStatus() *status.Status }) //nolint:errorlint // a handler's error that wraps another server's status is not ours
	return ok
}

// statusError returns err as a status whose message begins with its reason word.
func statusError(err error) error {
	if err == nil || isStatus(err) {
		return err
	}
	return status.Error(codeOf(err), sched.ExceptionFor(err).Message)
}

// codeOf never gives ResourceExhausted, which Python shows as an internal error.
func codeOf(err error) codes.Code {
	switch {
	case serve.Unauthenticated(err):
		return codes.Unauthenticated
	case sched.Retryable(err), errors.Is(err, serve.ErrWriteTimeout):
		return codes.Unavailable
	case errors.Is(err, sched.ErrRejected), errors.Is(err, datatable.ErrTooLarge):
		return codes.FailedPrecondition
	case errors.Is(err, context.DeadlineExceeded):
		return codes.DeadlineExceeded
	case errors.Is(err, grpcserve.ErrNotMarshaled):
		return codes.Internal
	}
	switch sched.ExceptionFor(err).Code {
	case datatable.CodeSQLParsing, datatable.CodeValidation, datatable.CodeUnknownColumn:
		return codes.InvalidArgument
	case datatable.CodeTableMissing:
		return codes.NotFound
	case datatable.CodeAccessDenied:
		return codes.PermissionDenied
	case datatable.CodeCancelled:
		return codes.Canceled
	case datatable.CodeInternal:
		return codes.Internal
	default:
		return codes.Unknown
	}
}
