package gate

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/tablewire/tablewire/internal/fate"
)

// The kinds of refusal, for errors.Is.
var (
	// ErrClosed means that the gate closed before the request was granted. Another node may serve it.
	ErrClosed = errors.New("shutting down")
	// ErrOverloaded means that a queue was full, that another request took this one's
	// place in it, or that it could not have finished by its [Deadline]. It can be retried.
	ErrOverloaded = errors.New("overloaded")
	// ErrQueueTimeout means that the request waited longer than its pool or the policy allows. It can be retried.
	ErrQueueTimeout = errors.New("timed out in the queue")
	// ErrResourceLimit means that a workload's budget was spent, or that running work passed a memory limit or was shed. It can be retried later.
	ErrResourceLimit = errors.New("resource limit reached")
	// ErrRejected means that the request can never run under the current limits.
	ErrRejected = errors.New("rejected")
	// ErrStaleEpoch means that the request belongs to an earlier epoch. It can be submitted again.
	ErrStaleEpoch = errors.New("stale epoch")
	// ErrWouldDeadlock means that the call would have waited for itself.
	ErrWouldDeadlock = errors.New("would deadlock")
)

var (
	errReleased = errors.New("gate: the ticket was released")
	// errAbandoned stands for a context's own error, which cannot be asked for under the lock.
	errAbandoned = errors.New("gate: the publisher gave up")
)

// An Error is a refusal, with the figures behind it.
type Error struct {
	// Kind is one of this package's Err values.
	Kind error
	// Reason says which limit was met. After a timeout, it is what the request was waiting for.
	Reason Reason
	// Waited is the time spent in the queue.
	Waited time.Duration

	fateTag //nolint:unused // package fate reads it
}

// fateTag keeps the embedded field unexported.
type fateTag = fate.Tag //nolint:unused // see Error

// Error gives the kind and the reason.
func (e *Error) Error() string {
	if e.Waited >= time.Millisecond {
		return fmt.Sprintf("%v: %v (waited %v)", e.Kind, e.Reason, e.Waited.Round(time.Millisecond))
	}
	return fmt.Sprintf("%v: %v", e.Kind, e.Reason)
}

// Unwrap returns the Kind.
func (e *Error) Unwrap() error { return e.Kind }

func refusal(kind error, reason Reason) error { return &Error{Kind: kind, Reason: reason} }

func closedError() error { return refusal(ErrClosed, Reason{Cause: CauseClosed}) }

// A PanicError reports that a task or subtask panicked or called [runtime.Goexit].
type PanicError struct {
	// Value is what was given to panic. It is nil after Goexit.
	Value any
	Stack []byte
}

// Error leaves out the value, which may hold what a client should not see.
func (e *PanicError) Error() string {
	if e.Value == nil {
		return "gate: the task ended its goroutine"
	}
	return "gate: the task panicked"
}

// guard calls work and then report, however work ends.
func guard(work func() error, report func(error)) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = &PanicError{Value: recover(), Stack: debug.Stack()}
		}
		report(err)
	}()
	err = work()
	returned = true
}
