package gate

import "errors"

// The kinds of refusal, for errors.Is.
var (
	// ErrClosed means that the gate closed before the request was granted. Another node may serve it.
	ErrClosed = errors.New("shutting down")
	// ErrOverloaded means that a queue was full, or that a higher priority took the request's place in it. It can be retried.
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
