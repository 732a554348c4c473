// Package fairshare is the arithmetic of weighted fair queuing.
//
// Each account has a virtual time: its busy time divided by its weight. Serving
// the account with the least gives each a share in proportion to its weight.
// The floor is the virtual time that service has reached. An account that was
// idle starts there, so idleness earns no credit.
package fairshare

import (
	"iter"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

const (
	// Grace is the most busy time that an account can save up while it has work
	// but is not asking to run, as when a stream waits for its reader.
	Grace = 40 * time.Millisecond

	// An idle account that is above the floor is a debtor. As many are remembered
	// as there are open accounts, and at least minDebtors. Forgetting one raises
	// the floor to it, so a client that keeps changing its name cannot hold the floor down.
	minDebtors = 4

	// unit is the unit of virtual time, coarse enough that it never overflows.
	unit = time.Microsecond
)

// Load is what an account is doing.
type Load struct {
	// Busy is how many goroutines it runs.
	Busy int
	// Queued is positive if it waits to run, and Open if it has any work at all.
	Queued, Open int
}

// An Account is one group's use. T is what its owner keeps with it.
type Account[T any] struct {
	Value T

	name   string
	weight int64
	load   Load
	time   int64
	owed   time.Duration // busy time that makes less than a unit

	inBusy    intrusive.Link[Account[T]]
	inDebtors intrusive.Node[Account[T]]
}

// Time returns the account's virtual time, as of the last [Ledger.Advance].
func (a *Account[T]) Time() int64 { return a.time }

// A Ledger holds the accounts that compete with each other. The zero value is ready.
type Ledger[T any] struct {
	accounts     map[string]*Account[T]
	busy         intrusive.List[Account[T]]
	debtors      intrusive.Heap[Account[T]]
	queued, open int
	floor        int64
	now          time.Duration
}

// Advance charges the busy accounts up to now. Call it before any change.
func (l *Ledger[T]) Advance(now time.Duration) {
	elapsed := now - l.now
	if elapsed == 0 {
		return
	}
	l.now = now
	for a := range l.busy.All() {
		price := time.Duration(a.weight) * unit
		a.owed += elapsed * time.Duration(a.load.Busy)
		a.time += int64(a.owed / price)
		a.owed %= price
		if l.queued == 0 {
			l.floor = max(l.floor, a.time) // no account is penalised for time that no other wanted
		}
	}
}

// Open returns the named account, which the caller must give a load.
func (l *Ledger[T]) Open(name string) *Account[T] {
	a := l.accounts[name]
	if a == nil {
		if l.accounts == nil {
			l.accounts = map[string]*Account[T]{}
		}
		a = &Account[T]{name: name, weight: 1}
		l.accounts[name] = a
	}
	if a.load.Open == 0 {
		l.debtors.Remove(&a.inDebtors)
		a.time, a.owed = max(a.time, l.floor), 0
	}
	return a
}

// SetWeight sets the weight of a's busy time from now on. It must be positive.
func (*Ledger[T]) SetWeight(a *Account[T], weight int) { a.weight = int64(weight) }

// Change replaces one part of a's load, from, with to. An account that is left with no work is closed.
func (l *Ledger[T]) Change(a *Account[T], from, to Load) {
	if a.load.Queued == 0 && to.Queued > 0 {
		l.limitCredit(a)
	}
	a.load.Busy += to.Busy - from.Busy
	a.load.Queued += to.Queued - from.Queued
	a.load.Open += to.Open - from.Open
	l.queued += to.Queued - from.Queued
	l.open += to.Open - from.Open

	if a.load.Busy > 0 {
		l.busy.Push(&a.inBusy, a)
	} else {
		l.busy.Remove(&a.inBusy)
	}
	if a.load.Open == 0 {
		l.debtors.Put(&a.inDebtors, a, intrusive.Rank{Score: a.time})
		l.forgetDebtors()
	}
}

// Serve notes that a was chosen as the least of those that could run.
func (l *Ledger[T]) Serve(a *Account[T]) {
	l.limitCredit(a) // it may have been queued for something other than its turn
	l.floor = max(l.floor, a.time)
}

func (l *Ledger[T]) limitCredit(a *Account[T]) {
	a.time = max(a.time, l.floor-int64(Grace/unit)/a.weight)
}

func (l *Ledger[T]) forgetDebtors() {
	for len(l.debtors) > 0 {
		least := l.debtors.Top().Owner()
		remembered := max(minDebtors, len(l.accounts)-len(l.debtors))
		if least.time > l.floor && len(l.debtors) <= remembered && l.open > 0 {
			return
		}
		l.floor = max(l.floor, least.time)
		l.debtors.Remove(&least.inDebtors)
		delete(l.accounts, least.name)
	}
}

// Busy yields the accounts whose time is moving.
func (l *Ledger[T]) Busy() iter.Seq[*Account[T]] { return l.busy.All() }
