package gate

import (
	"iter"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A stage is how far a request has come.
type stage uint8

const (
	arriving stage = iota
	waiting
	running
	yielded  // begun, and without a permit for now
	resuming // yielded, and asking for a permit
	finished // kept until its task has ended and its bytes are back
)

// A class tells callbacks from ordinary requests, which are called inbound.
type class uint8

const (
	inbound class = iota
	callback
	classes
)

// An entry is the gate's record of one request. Entries are reused, because one
// allocation costs more than an uncontended grant; the generation tells a
// [Ticket] that its request is over.
type entry struct {
	gate       *Gate
	generation uint64
	inRegistry intrusive.Link[entry]
	inHolders  intrusive.Link[entry]
	state
	// details is allocated on first use, which keeps the uncontended path free of
	// allocations.
	details *details
}

// state is the part of an entry that every request uses.
type state struct {
	stage    stage
	priority Priority
	class    class
	permit   permit
	hasTask  bool // it has a task whose done function has not returned
	queued   bool // counted as having waited
	metered  bool
	silence  silence
	// firstInPool is set during arrival, if no waiter of its pool on this node is ahead of
	// it.
	firstInPool bool

	arrival      uint64
	arrivedAt    time.Duration // zero if nothing needed the clock
	label, group string
	pool         *pool
	lane         *lane         // set while waiting, and after that if its pool's rules say so
	workloads    [2]*workload  // its own, and that of secondary work
	turnBegan    time.Duration // zero until its first checkpoint

	// payer is the request that a callback's bytes are charged to, and dependants counts such callbacks.
	payer           *entry
	dependants      int
	estimate, bytes int64
	// asked and floor are what the estimate is made from when the limits change.
	asked, floor int64

	parts, width, subtasks int
}

// details is the part of an entry that only some requests need: those that wait, yield,
// stall, are metered or are given a context.
type details struct {
	waiter         waiter
	alarm          alarm
	inLane, inPool intrusive.Link[entry]

	// done is the Done channel of the publisher's context, in a Queue.
	done     <-chan struct{}
	forecast forecast

	pause  pause
	yields int // the calls of Yield whose wait is running
	stall  stall
	tally  *tally

	growth  growthRecord
	demands int
	// outbound is the part of its bytes that is on its way to a reader.
	outbound int64

	helped bool // it has a helper just now
	// encodes is set if sending, and not outbound, says whether a reader is going to free anything.
	encodes, sending bool

	// stopped is why running work was told to end.
	stopped error
	cancels []stopFunc
	meter   meter
}

func (e *entry) detail() *details {
	if e.details == nil {
		e.details = new(details)
	}
	return e.details
}

func (e *entry) ticket() Ticket { return Ticket{e, e.generation} }

func (e *entry) band() int { return e.priority.band() }

// begun reports whether e has been granted and not released.
func (e *entry) begun() bool { return running <= e.stage && e.stage <= resuming }

// concluded reports whether e is finished and its task has ended.
func (e *entry) concluded() bool { return e.stage == finished && !e.hasTask }

func (e *entry) stopped() error {
	if e.details == nil {
		return nil
	}
	return e.details.stopped
}

// abandoned reports whether e's publisher has given up. Its watcher may not have said so yet.
func (e *entry) abandoned() bool {
	select {
	case <-e.details.done:
		return true
	default:
		return false
	}
}

const maxSpareEntries = 256

// A registry holds a gate's entries, in order of arrival.
type registry struct {
	intrusive.List[entry]
	spare []*entry
	live  int           // entries that are not concluded
	idle  chan struct{} // closed when live reaches zero
}

func (r *registry) add(g *Gate) *entry {
	var e *entry
	if last := len(r.spare) - 1; last >= 0 {
		e, r.spare = r.spare[last], r.spare[:last]
	} else {
		e = &entry{gate: g}
	}
	r.Push(&e.inRegistry, e)
	r.live++
	return e
}

func (r *registry) recycle(e *entry) {
	r.Remove(&e.inRegistry)
	e.generation++
	e.state, e.details = state{}, nil
	if len(r.spare) < maxSpareEntries {
		r.spare = append(r.spare, e)
	}
}

// waiters yields the waiting requests in order of arrival. The loop may settle them.
func (r *registry) waiters() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		var tickets []Ticket
		for e := range r.All() {
			if e.stage == waiting {
				tickets = append(tickets, e.ticket())
			}
		}
		for _, t := range tickets {
			if t.at(waiting) && !yield(t.entry) {
				return
			}
		}
	}
}
