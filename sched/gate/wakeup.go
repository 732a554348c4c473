package gate

import "sync"

// A waiter is told of an outcome, after the gate is unlocked. Nil is a grant.
type waiter interface{ wake(error) }

// A signal wakes a blocked call. It has room for its one outcome.
type signal chan error

func (s signal) wake(err error) { s <- err }

// A broadcast wakes any number of blocked calls.
type broadcast struct {
	done chan struct{}
	err  error
}

func newBroadcast() *broadcast { return &broadcast{done: make(chan struct{})} }

func (b *broadcast) wake(err error) {
	b.err = err
	close(b.done)
}

// A stopFunc tells running work to end.
type stopFunc func(cause error)

func (f stopFunc) wake(cause error) { f(cause) }

type wakeup struct {
	waiter  waiter
	outcome error
}

// wakeups are put off until the lock is released, since some run the user's code.
type wakeups []wakeup

func (w *wakeups) add(who waiter, outcome error) { *w = append(*w, wakeup{who, outcome}) }

func (w *wakeups) unlockAndWake(mu *sync.Mutex) {
	var few [4]wakeup
	due := *w
	if len(due) <= len(few) {
		due = few[:copy(few[:], *w)]
		clear(*w)
		*w = (*w)[:0]
	} else {
		*w = nil
	}
	mu.Unlock()
	for _, next := range due {
		next.waiter.wake(next.outcome)
	}
}
