package gate

import (
	"iter"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// An executor is what a request needs in order to run at all: a permit in a
// [Gate], or a worker in a [Queue].
type executor interface {
	constraint

	// anyFree reports whether some inbound request could get one.
	anyFree() bool
	// firstLane returns the best of a pool's lanes that could, or nil.
	firstLane(p *pool, band int) *intrusive.Node[lane]
	// noteWaiters follows a change in how many wait in a group.
	noteWaiters(group string, change int)

	// take gives e one, and put takes it back.
	take(e *entry, kind permit)
	put(e *entry)
	// deliver tells of e's grant. The waiter is nil if e's caller is still in the gate.
	deliver(e *entry, w waiter)

	// exempts reports whether the worker limits are not to stop a group's next request.
	exempts(group string) bool
	// usable returns how many of a pool's waiters it could run, if the pool let them.
	usable(p *pool) int
	// dedicated yields how many are idle for each group that has its own.
	dedicated() iter.Seq2[string, int]
	// report fills in its part of s.
	report(s *Stats)

	// interrupt follows a new epoch, or with closed set the gate's closing.
	interrupt(closed bool)
}

// A permit is what a running request holds.
type permit uint8

const (
	noPermit permit = iota
	sharedPermit
	sparePermit    // outside the limit, for one turn of a request that has waited long
	borrowedPermit // outside the limit, while a holder is silent
	workerPermit   // in a Queue, the worker that took the request
)
