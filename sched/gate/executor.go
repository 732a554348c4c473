package gate

import (
	"iter"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// An executor is what a request needs in order to run at all: a permit in a
// [Gate], or a worker in a [Queue].
type executor interface {
	constraint

	// anyFree reports whether a permit or worker is free for some request that is not a
	// callback.
	anyFree() bool
	// firstLane returns the first-ranked of a pool's lanes that one is free for, or nil.
	firstLane(p *pool, band int) *intrusive.Node[lane]
	// noteWaiters is called when the number of a group's waiters changes.
	noteWaiters(group string, change int)

	// take gives e a permit or worker, and put takes it back.
	take(e *entry, kind permit)
	put(e *entry)
	// deliver tells w that e was granted. w is nil if the grant came at once, during the
	// call that submitted e.
	deliver(e *entry, w waiter)

	// exempts reports whether a group's next request may ignore the worker limits.
	exempts(group string) bool
	// usable returns how many of a pool's waiters it could run, if the pool let them.
	usable(p *pool) int
	// dedicated yields each group that has pinned workers, and how many of them are idle.
	dedicated() iter.Seq2[string, int]
	// report fills in its part of s.
	report(s *Stats)

	// interrupt is called when a new epoch begins or, with closed set, when the gate closes.
	interrupt(closed bool)
}

// A permit is what a running request holds.
type permit uint8

const (
	noPermit permit = iota
	sharedPermit
	sparePermit    // outside the limit, for one turn of a request that has waited long
	borrowedPermit // outside the limit, while another request's permit seems blocked
	workerPermit   // in a Queue, the worker that took the request
)
