package gate

import (
	"iter"
	"slices"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A pool is the state under one [Pool]'s limits.
type pool struct {
	name        string
	limits      poolLimits
	rules       rules
	constraints []constraint
	// removed is set once the limits no longer name it. Its requests may still be running.
	removed bool

	running, waiting int
	memory           ledger
	counters         PoolCounters

	inRoom  intrusive.Link[pool]
	waiters [bands]intrusive.List[entry] // in order of arrival
	lanes   map[laneKey]*lane
	ready   [bands]intrusive.Heap[lane]
	// estimates bound those of the waiters, perhaps loosely.
	estimates [bands]struct{ least, most int64 }
	expiry    alarm // due no later than any waiter
	stalls    [bands]stalls

	remote Usage // of the other nodes together
	share  share
}

func (p *pool) disabled() bool { return p.limits.running == 0 || p.limits.memory == 0 }

func (p *pool) full() bool { return p.running+p.remote.Running >= p.limits.running }

// patience is how long a request may wait.
func (p *pool) patience() time.Duration {
	if p.rules.limited {
		return min(p.rules.maxWait, p.limits.timeout)
	}
	return p.limits.timeout
}

func (p *pool) addWaiter(e *entry) {
	band := e.band()
	e.outranks = !slices.ContainsFunc(p.waiters[:band+1], func(l intrusive.List[entry]) bool { return l.Len() > 0 })
	p.waiters[band].Push(&e.details.inPool, e)
	p.noteEstimate(e)
	p.waiting++
	if p.waiting == 1 {
		p.renewAllowance()
	}
}

func (p *pool) removeWaiter(e *entry) {
	p.waiters[e.band()].Remove(&e.details.inPool)
	p.waiting--
}

// noteEstimate follows a waiter's joining, or a change to its estimate.
func (p *pool) noteEstimate(e *entry) {
	bounds := &p.estimates[e.band()]
	if p.waiters[e.band()].Len() == 1 {
		bounds.least, bounds.most = e.estimate, e.estimate
	}
	bounds.least, bounds.most = min(bounds.least, e.estimate), max(bounds.most, e.estimate)
}

func (p *pool) usage() Usage {
	return Usage{p.running, p.waiting, p.memory.estimated, p.memory.actual, p.memory.inUse}
}

// poolSlots is the constraint of a pool's MaxRunning.
type poolSlots struct {
	shedder *shedder
	cluster *cluster
}

func (poolSlots) check(e *entry) verdict {
	if e.pool.removed || e.pool.disabled() {
		return never
	}
	return waitIf(e.pool.full())
}

func (s poolSlots) reason(e *entry) Reason {
	switch p := e.pool; {
	case p.removed:
		return Reason{Cause: CauseUnknownPool, Name: p.name}
	case p.disabled():
		return Reason{Cause: CausePoolDisabled, Name: p.name}
	default:
		return Reason{Cause: CausePoolRunning, Name: p.name, Used: int64(p.running + p.remote.Running), Limit: int64(p.limits.running), Stale: s.cluster.stale()}
	}
}

func (s poolSlots) block(e *entry) scope {
	s.shedder.freeSlot(e)
	return ownPool
}

// pools are all of a gate's.
type pools struct {
	all       []*pool
	byName    map[string]*pool
	standard  *pool // the default pool
	secondary *pool // nil unless the policy has one
}

func (ps *pools) configure(limits map[string]poolLimits, policy policy) {
	if ps.byName == nil {
		ps.byName = map[string]*pool{}
	}
	for name := range limits {
		if ps.byName[name] != nil {
			continue
		}
		p := &pool{name: name, rules: policy.rules(name), lanes: map[laneKey]*lane{}}
		ps.all, ps.byName[name] = append(ps.all, p), p
		if p.rules.secondary {
			ps.secondary = p
		}
	}
	for _, p := range ps.all {
		l, named := limits[p.name]
		p.removed = !named
		if named {
			p.limits, p.memory.limit = l, l.memory
		}
	}
	ps.standard = ps.byName[DefaultPool]
}

// find returns the pool that takes req, or nil.
func (ps *pools) find(req *Request) *pool {
	switch {
	case req.Secondary && ps.secondary != nil:
		return ps.secondary
	case req.Pool == "":
		return ps.standard
	}
	if p := ps.byName[req.Pool]; p != nil && !p.removed {
		return p
	}
	return nil
}

func (ps *pools) lanes() iter.Seq[*lane] {
	return func(yield func(*lane) bool) {
		for _, p := range ps.all {
			for _, l := range p.lanes {
				if !yield(l) {
					return
				}
			}
		}
	}
}
