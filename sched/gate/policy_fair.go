package gate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tablewire/tablewire/sched/gate/internal/fairshare"
	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// fair serves the group that has had the least busy time for its weight. A
// group has one account for each priority, whichever pools it uses.
type fair struct {
	clock   *clock
	weights map[string]int
	ledgers [bands]fairshare.Ledger[[]*lane]
}

// A laneAccount is what fair keeps in each lane.
type laneAccount struct {
	*fairshare.Account[[]*lane]
	load fairshare.Load // the lane's part of the account's
}

func (*fair) rules(string) rules { return rules{takeTurns: true} }

// configure need not visit the lanes, which are all updated next.
func (f *fair) configure(next *limits, _ iter.Seq[*lane]) { f.weights = next.weights }

func (f *fair) update(l *lane) {
	ledger, a := &f.ledgers[l.key.band], &l.account
	ledger.Advance(f.clock.now())
	if a.Account == nil {
		a.Account = ledger.Open(l.key.group)
		a.Value = append(a.Value, l)
	}
	l.weight = cmp.Or(f.weights[l.key.group], 1)
	ledger.SetWeight(a.Account, l.weight)

	load := fairshare.Load{Busy: l.working, Queued: l.waiters.Len() + l.paused.count()}
	load.Open = load.Queued + l.running
	ledger.Change(a.Account, a.load, load)
	a.load = load
	if load.Open == 0 {
		a.Value = slices.DeleteFunc(a.Value, func(other *lane) bool { return other == l })
	}
}

func (*fair) rank(l *lane) intrusive.Rank {
	return intrusive.Rank{Score: l.account.Time(), Order: l.turn}
}

func (f *fair) serve(l *lane) {
	ledger := &f.ledgers[l.key.band]
	ledger.Advance(f.clock.now())
	ledger.Serve(l.account.Account)
}

func (*fair) related(l *lane) []*lane { return l.account.Value }

func (f *fair) refresh(r *waitQueue, band int) {
	ledger := &f.ledgers[band]
	ledger.Advance(f.clock.now())
	for a := range ledger.Busy() {
		for _, l := range a.Value {
			r.rerank(l)
		}
	}
}
