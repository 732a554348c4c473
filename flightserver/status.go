package flightserver

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// An unsupportedError refuses what Flight has and this server does not.
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return sched.ErrBadRequest }

func unsupportedf(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

const errReadOnly unsupportedError = "this server only answers queries: it has no writes and no transactions"

// statusError returns err as a status whose message begins with its reason word.
func statusError(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[unsupportedError](err); ok {
		return status.Error(codes.Unimplemented, "unsupported: "+refusal.Error())
	}
	// A handler may choose its own status, but one that it only wraps is another server's.
	if own, ok := err.(interface{ GRPCStatus() *status.Status }); ok && passable(own.GRPCStatus().Code()) {
		return err
	}
	return status.Error(codeOf(err), sched.ExceptionFor(err).Message)
}

func passable(code codes.Code) bool { return code != codes.OK && code != codes.ResourceExhausted }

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
