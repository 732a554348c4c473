package sched

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched/gate"
)

// The gate's refusals. Like the errors below, [datatable.ErrTooLarge] and the
// context's own, they match with errors.Is on both sides of a connection.
var (
	ErrClosed        = gate.ErrClosed
	ErrOverloaded    = gate.ErrOverloaded
	ErrQueueTimeout  = gate.ErrQueueTimeout
	ErrResourceLimit = gate.ErrResourceLimit
	ErrRejected      = gate.ErrRejected
	ErrStaleEpoch    = gate.ErrStaleEpoch
	ErrWouldDeadlock = gate.ErrWouldDeadlock
)

var (
	// ErrBadRequest means that a request could not be decoded, or asks for what the server does not do.
	ErrBadRequest = errors.New("bad request")
	// ErrDenied means that the server's [Intake] refused the request.
	ErrDenied = errors.New("access denied")
	// ErrInternal means that a handler or scheduler panicked or broke its contract.
	// The details are in the server's log.
	ErrInternal = errors.New("internal error")
)

// deadlineInQueue returns the error for a deadline that passed in the queue. It has
// Pinot's code for a queue timeout, and matches context.DeadlineExceeded.
func deadlineInQueue(deadline string) error {
	return &remoteError{
		exception: datatable.Exception{Code: datatable.CodeQueueTimeout, Message: deadline + " passed while the request was queued"},
		kinds:     []error{context.DeadlineExceeded},
	}
}

// An errorKind is how one kind of error travels. Kinds share codes, so a
// message begins with its reason word.
type errorKind struct {
	err    error
	code   datatable.Code
	reason string
}

// errorKinds is searched in order. The first of each code also stands for
// messages without a reason word, which Pinot's servers send.
var errorKinds = [...]errorKind{
	{ErrInternal, datatable.CodeInternal, "internal"},
	{ErrWouldDeadlock, datatable.CodeInternal, "would_deadlock"},
	{ErrClosed, datatable.CodeShuttingDown, "closed"},
	{ErrOverloaded, datatable.CodeOutOfCapacity, "overloaded"},
	{ErrStaleEpoch, datatable.CodeOutOfCapacity, "stale_epoch"},
	{ErrQueueTimeout, datatable.CodeQueueTimeout, "queue_timeout"},
	{ErrResourceLimit, datatable.CodeResourceLimit, "resource_limit"},
	{ErrRejected, datatable.CodeResourceLimit, "rejected"},
	{databuffer.ErrOverBudget, datatable.CodeResourceLimit, "over_budget"},
	{ErrDenied, datatable.CodeAccessDenied, "denied"},
	{ErrBadRequest, datatable.CodeValidation, "bad_request"},
	{context.DeadlineExceeded, datatable.CodeTimeout, "deadline"},
	{context.Canceled, datatable.CodeCancelled, "cancelled"},
	{datatable.ErrTooLarge, datatable.CodeCancelled, "too_large"},
}

const (
	otherReason = "failed"
	// maxMessageBytes caps an error's text, since no account pays for it.
	maxMessageBytes = 4 << 10
)

// ExceptionFor returns err as it travels: Pinot's code, and a message of at
// most 4 KiB that begins with a stable reason word. An error of no known kind
// has code 200, unless it wraps a [datatable.Exception], which sets the code.
func ExceptionFor(err error) datatable.Exception {
	kind, text := errorKind{code: datatable.CodeExecution, reason: otherReason}, err.Error()
	for _, k := range errorKinds {
		if errors.Is(err, k.err) {
			kind = k
			break
		}
	}
	if e, ok := errors.AsType[datatable.Exception](err); ok && 0 <= e.Code && e.Code <= datatable.CodeUnknown {
		kind.code, text = e.Code, strings.Replace(text, e.Error(), e.Message, 1)
		if text == e.Message && len(kindsOf(e)) > 1 {
			return datatable.Exception{Code: e.Code, Message: capMessage(text)} // a merged message already begins with its first error's reason word
		}
	}
	if kind.err != nil {
		text = strings.TrimPrefix(text, kind.err.Error()+": ") // the reason word says as much
	}
	return datatable.Exception{Code: kind.code, Message: capMessage(kind.reason + ": " + strings.TrimPrefix(text, kind.reason+": "))}
}

func capMessage(text string) string { return shorten(text, maxMessageBytes) }

func shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit-len("...")] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// ErrorFrom turns a table's exceptions back into an error, or nil if there are
// none. It matches the sender's kind with errors.Is, and [datatable.Exception]
// with errors.As.
func ErrorFrom(exceptions []datatable.Exception) error {
	if len(exceptions) == 0 {
		return nil
	}
	errs := make([]error, len(exceptions))
	for i, e := range exceptions {
		errs[i] = &remoteError{e, kindsOf(e)}
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

func kindOf(e datatable.Exception) error {
	reason, _, _ := strings.Cut(e.Message, ": ")
	var byCode error
	for _, k := range errorKinds {
		if k.reason == reason {
			return k.err
		}
		if k.code == e.Code && byCode == nil {
			byCode = k.err
		}
	}
	return byCode
}

type remoteError struct {
	exception datatable.Exception
	kinds     []error
}

func (e *remoteError) Error() string        { return e.exception.Error() }
func (e *remoteError) Unwrap() error        { return e.exception }
func (e *remoteError) Is(target error) bool { return slices.Contains(e.kinds, target) }

// ErrorResponse returns the metadata-only table that answers a request with
// err. It is charged to no account, so it can always be made.
func ErrorResponse(requestID int64, err error) *databuffer.Buffer {
	notes := notesFor(requestID)
	notes.Exceptions = []datatable.Exception{ExceptionFor(err)}
	if NeverRan(err) {
		notes.Metadata[fate.Key] = fate.NeverRanValue
	}
	table, err := notes.Encode()
	if err != nil {
		panic(err) // the key and the code are both ours
	}
	return table
}

func notesFor(requestID int64) datatable.Notes {
	return datatable.Notes{Metadata: map[string]string{datatable.KeyRequestID: strconv.FormatInt(requestID, 10)}}
}
