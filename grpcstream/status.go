package grpcstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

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
	if _, ok := errors.AsType[badRequest](err); ok {
		return status.Error(codes.InvalidArgument, "Bad request: "+sched.ExceptionFor(err).Message)
	}
	for _, s := range statusCodes {
		for _, kind := range s.kinds {
			if errors.Is(err, kind) {
				return status.Error(s.code, sched.ExceptionFor(err).Message)
			}
		}
	}
	return err
}

// A badRequest could not be read. Its status is worded as that of Pinot's server.
type badRequest struct{ error }

func (b badRequest) Unwrap() error { return b.error }

// fromStatus makes gRPC's own failures match the errors that the other transports give.
func fromStatus(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("grpcstream: the call ended before its last table: %w", io.ErrUnexpectedEOF)
	}
	var kind error
	switch s := status.Convert(err); s.Code() {
	case codes.Canceled:
		kind = context.Canceled
	case codes.DeadlineExceeded:
		kind = context.DeadlineExceeded
	case codes.InvalidArgument:
		kind = sched.ErrBadRequest
	case codes.Internal:
		kind = sched.ErrInternal
	case codes.Unavailable:
		if strings.HasPrefix(s.Message(), "overloaded: ") {
			kind = sched.ErrOverloaded
		}
		err = explainGreeting(err, s.Message())
	case codes.ResourceExhausted:
		if kind = sched.ErrResourceLimit; strings.Contains(s.Message(), "larger than max") {
			kind = datatable.ErrTooLarge // gRPC marks its size limits in no other way
		}
	}
	return &statusError{err, kind}
}

// explainGreeting leads with why a connection failed before the server's first
// frame. gRPC tells those from other connection errors only in words.
func explainGreeting(err error, message string) error {
	if _, alert, refused := strings.Cut(message, "remote error: tls: "); refused {
		return fmt.Errorf("the server refused the TLS handshake (%s): %w", strings.Trim(alert, `"`), err)
	}
	if strings.Contains(message, "server preface") || strings.Contains(message, "not a settings frame") {
		return fmt.Errorf("the server did not answer in gRPC; the port may be for the TCP protocol, or need TLS: %w", err)
	}
	return err
}

type statusError struct{ status, kind error }

func (e *statusError) Error() string        { return "grpcstream: " + e.status.Error() }
func (e *statusError) Unwrap() error        { return e.status }
func (e *statusError) Is(target error) bool { return e.kind != nil && target == e.kind }
