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
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// neverRanTrailer comes with the status of a call whose request never ran.
const neverRanTrailer = wire.NeverRanHeader

// statusCodes is searched in order.
var statusCodes = [...]struct {
	code  codes.Code
	kinds []error
}{
	{codes.Internal, []error{sched.ErrInternal, sched.ErrWouldDeadlock, grpcserve.ErrNotMarshaled}},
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
// The message begins with the reason word of [sched.ExceptionFor], from which a
// [Client] restores the kind. The result still matches err with errors.Is.
//
//	Unavailable          ErrOverloaded, ErrQueueTimeout, ErrClosed, ErrStaleEpoch, a write timeout
//	ResourceExhausted    ErrResourceLimit, ErrOverBudget, ErrTooLarge
//	FailedPrecondition   ErrRejected
//	PermissionDenied     ErrDenied
//	InvalidArgument      ErrBadRequest
//	Internal             ErrInternal, ErrWouldDeadlock
//
// The context's errors become DeadlineExceeded and Canceled. Any other error, nil
// included, is returned as it is.
func StatusError(err error) error {
	if _, ok := errors.AsType[grpcserve.BadRequest](err); ok { // worded as by Pinot's server
		return &sentStatus{status.New(codes.InvalidArgument, "Bad request: "+sched.ExceptionFor(err).Message), err}
	}
	for _, s := range statusCodes {
		for _, kind := range s.kinds {
			if errors.Is(err, kind) {
				return &sentStatus{status.New(s.code, sched.ExceptionFor(err).Message), err}
			}
		}
	}
	return err
}

// A sentStatus is a status that remembers its cause, for the server's interceptors.
type sentStatus struct {
	status *status.Status
	cause  error
}

func (e *sentStatus) Error() string              { return e.status.Err().Error() }
func (e *sentStatus) GRPCStatus() *status.Status { return e.status }
func (e *sentStatus) Unwrap() error              { return e.cause }
func (e *sentStatus) Is(target error) bool       { return errors.Is(e.status.Err(), target) }

// namedKind returns the kind whose reason word begins the message of s, or nil.
func namedKind(s *status.Status) error {
	named := sched.ErrorFrom([]datatable.Exception{{Code: datatable.CodeExecution, Message: s.Message()}})
	for _, entry := range statusCodes {
		for _, kind := range entry.kinds {
			if errors.Is(named, kind) {
				return kind
			}
		}
	}
	return nil
}

// fromStatus makes gRPC's own failures match the errors that the other transports give.
func fromStatus(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("grpcstream: the call ended before its last table: %w", io.ErrUnexpectedEOF)
	}
	s := status.Convert(err)
	kind := namedKind(s)
	if kind != nil {
		return &statusError{err, kind}
	}
	switch s.Code() {
	case codes.Canceled:
		kind = context.Canceled
	case codes.DeadlineExceeded:
		kind = context.DeadlineExceeded
	case codes.InvalidArgument:
		kind = sched.ErrBadRequest
	case codes.Internal:
		kind = sched.ErrInternal
	case codes.Unavailable:
		return fate.Disconnected(&statusError{status: explainGreeting(err, s.Message())})
	case codes.PermissionDenied, codes.Unauthenticated:
		kind = sched.ErrDenied
	case codes.ResourceExhausted:
		kind = sched.ErrResourceLimit
		if strings.Contains(s.Message(), "larger than max") {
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
