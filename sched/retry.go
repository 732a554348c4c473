package sched

import (
	"errors"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/fate"
)

// NeverRan reports whether it is certain that no handler began the request that
// failed with err, and that none will. Sending it again cannot run it twice.
//
// The kind of an error does not tell: a handler can return [ErrOverloaded] too.
// Where there is doubt, as when a connection breaks or the server does not say,
// the answer is false.
//
// It is true if the client could not send the request, the server refused it, or it left a
// [Runner]'s queue without a turn. It is false under a scheduler that uses no Runner, and
// for Pinot's servers. A scheduler that has had a request run by other means must not then
// answer with a Runner's refusal.
//
// If a proxy or a gRPC retry policy resends requests, it speaks only for the last attempt.
func NeverRan(err error) bool { return fate.IsNeverRan(err) }

// Retryable reports whether the request that failed with err may succeed
// unchanged, later or on another node: the server was busy or shutting down, or
// the connection failed. Send it again if it also [NeverRan], or is safe to run twice.
func Retryable(err error) bool {
	if err == nil {
		return false
	}
	// Judging err as it would travel gives the same answer on both sides.
	kind := kindsOf(ExceptionFor(err))[0]
	passing := []error{ErrClosed, ErrOverloaded, ErrStaleEpoch, ErrQueueTimeout, ErrResourceLimit, databuffer.ErrOverBudget}
	return kind == nil && fate.IsDisconnected(err) || slices.ContainsFunc(passing, func(p error) bool { return errors.Is(kind, p) })
}
