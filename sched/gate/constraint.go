package gate

import (
	"math"
	"slices"
)

// A constraint is one condition that a request must meet to begin. Each pool has one list
// of them, used on arrival, at dispatch and to explain a wait, so that those three cannot
// disagree.
type constraint interface {
	// check says whether e may begin now, later or never. It has no side effects.
	check(e *entry) verdict
	// reason explains a verdict other than fits.
	reason(e *entry) Reason
	// block is called when dispatch finds that the head of a lane must wait for
	// this constraint. It may work towards making room.
	block(e *entry) scope
}

// A verdict is a constraint's answer. A greater one is worse.
type verdict uint8

const (
	fits verdict = iota
	mustWait
	never
)

func waitIf(short bool) verdict {
	if short {
		return mustWait
	}
	return fits
}

// A scope says who else must wait, when the head of a lane does.
type scope uint8

const (
	ownLane        scope = iota
	ownLaneBriefly       // the same, but the lane keeps its place in the policy's order
	ownPool              // every lane of the same pool and priority
)

// constraintsOf lists a pool's constraints in the order that they block. Those
// that cannot bind are left out, so a limit that is not set costs nothing.
func (g *Gate) constraintsOf(p *pool) []constraint {
	var list []constraint
	add := func(c constraint, binds bool) {
		if binds {
			list = append(list, c)
		}
	}
	limitsRunning := p.limits.running < noCountLimit
	add(g.executor, true)
	add(workerLimit{&g.waitQueue}, p.rules.limited)
	add(pausedLimit{&g.waitQueue, &g.limits}, p.rules.takeTurns)
	add(deadlineGuard{&g.clock, &g.resumers, &g.permits}, p.rules.takeTurns && g.limits.timeSlices)
	add(poolSlots{&g.shedder, g.cluster}, limitsRunning || p.removed || p.disabled())
	add(nodeShare{&g.shedder, g.cluster}, limitsRunning && g.cluster != nil)
	add(&fences{&g.memory, g.policy}, true)
	add(poolMemory{&g.shedder, g.cluster}, p.limits.memory < noByteLimit)
	add(&nodeMemory{&g.memory, &g.pools, &g.shedder}, true)
	add(&g.budgets, g.limits.workloads.Enforce)
	return list
}

// judge returns the first constraint that e can never meet or, failing that, the first that it must wait for.
func judge(e *entry) (v verdict, by constraint) {
	for _, c := range e.constraints() {
		if found := c.check(e); found > v {
			v, by = found, c
		}
	}
	return v, by
}

func (e *entry) constraints() []constraint {
	if e.class == callback || e.stage == resuming {
		return e.pool.constraints[:1] // only a permit
	}
	return e.pool.constraints
}

// longestFirst orders the causes of a wait by how long they tend to last.
var longestFirst = []Cause{
	CausePoolRunning, CauseNodeShare, CausePoolMemory, CauseNodeMemory, CauseFence, CauseGroupLimit, CausePaused, CauseNoWorker, CausePermits,
}

// whyWaiting works the reason out when it is asked for, so it is never out of
// date and dispatch need not visit every waiter.
func whyWaiting(e *entry) Reason {
	why, first := Reason{Cause: CauseTurn, Name: e.group}, math.MaxInt
	for _, c := range e.constraints() {
		if c.check(e) == fits {
			continue
		}
		reason := c.reason(e)
		if at := slices.Index(longestFirst, reason.Cause); at < first {
			why, first = reason, at
		}
	}
	return why
}
