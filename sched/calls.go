package sched

import (
	"fmt"
	"sync/atomic"
)

var (
	errResultEnded = fmt.Errorf("%w: the Result was used after its handler had returned", ErrInternal)
	errResultBusy  = fmt.Errorf("%w: the handler returned while another goroutine was using its Result", ErrInternal)
)

// calls counts the users of a Result: the method calls in progress, and the task until it
// ends. If a goroutine outlives its handler, its new calls are refused, and the last user
// to leave releases the pages. So the task never has to wait for it.
type calls struct {
	state atomic.Int32 // the calls in progress, and the flags
}

const (
	callsClosed = 1 << (29 + iota) // the handler has returned
	taskLeft
)

// enter reports whether a call may begin, which must then leave.
func (c *calls) enter() bool {
	for state := c.state.Load(); state&callsClosed == 0; state = c.state.Load() {
		if c.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
	return false
}

// leave reports whether the caller was the last user.
func (c *calls) leave() (last bool) { return c.state.Add(-1) == callsClosed|taskLeft }

// close refuses further calls, and reports whether none is in progress.
func (c *calls) close() (idle bool) { return c.state.Or(callsClosed)&^callsClosed == 0 }

// leaveTask closes, and reports whether the task was the last user.
func (c *calls) leaveTask() (last bool) { return c.state.Or(callsClosed|taskLeft)&^callsClosed == 0 }
