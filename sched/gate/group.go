package gate

import "iter"

// groupKey includes the priority, so that Low never uses up High's workers.
type groupKey struct {
	band int
	name string
}

// A group is one lane of waiters and, under the worker limits, what its running
// requests have reserved. Clients choose the names, so an idle group is dropped.
type group struct {
	pool *pool
	key  groupKey

	waiters list[entry]
	lane    place[group] // in pool.lanes while its head may be considered
	turn    uint64       // its order under RoundRobin

	running, reserved int

	tokens    bucket
	nextDebit place[group]
	idle      place[group]
}

func (g *Gate) groupOf(e *entry) *group {
	p, key := e.pool, groupKey{e.band(), e.groupName}
	g.dropIdleGroups()
	gr := p.groups[key]
	if gr == nil {
		gr = &group{pool: p, key: key}
		if g.config.Policy == TokenBucket {
			gr.tokens = newBucket(g.now(), g.tokenTerms())
		}
		p.groups[key] = gr
	}
	g.buckets.idle.remove(&gr.idle)
	return gr
}

func (g *Gate) atHardLimit(gr *group) bool {
	return gr != nil && gr.pool.rules.limited && gr.reserved >= g.limits.workers.hard
}

// regroup files gr where its state says. It follows every change to a group.
func (g *Gate) regroup(gr *group) {
	lanes, hasTokens := &gr.pool.lanes[gr.key.band], g.config.Policy == TokenBucket
	if gr.waiters.len > 0 && !g.atHardLimit(gr) {
		if hasTokens {
			g.trackTokens(gr)
		}
		lanes.put(&gr.lane, gr, g.rankOf(gr))
		return
	}
	lanes.remove(&gr.lane)
	g.buckets.changing.remove(&gr.nextDebit)
	switch {
	case gr.waiters.len > 0 || gr.running > 0:
	case hasTokens:
		g.keepIdleGroup(gr)
	default:
		delete(gr.pool.groups, gr.key)
	}
}

func (g *Gate) groups() iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for _, p := range g.pools {
			for _, gr := range p.groups {
				if !yield(gr) {
					return
				}
			}
		}
	}
}
