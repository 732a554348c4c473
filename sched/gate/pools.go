package gate

import (
	"iter"
	"slices"
)

// pools holds all of a gate's pools.
type pools struct {
	all         []*pool
	byName      map[string]*pool
	defaultPool *pool
	secondary   *pool // nil unless the policy has one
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
	ps.defaultPool = ps.byName[DefaultPool]
}

// find returns the pool that takes req, or nil.
func (ps *pools) find(req *Request) *pool {
	switch {
	case req.Secondary && ps.secondary != nil:
		return ps.secondary
	case req.Pool == "":
		return ps.defaultPool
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

// sweep forgets the removed pools that nothing refers to, here or on the topic.
func (ps *pools) sweep() {
	// It works on a copy, since a caller may be in a loop over them.
	ps.all = slices.DeleteFunc(slices.Clone(ps.all), func(p *pool) bool {
		unused := p.removed && p.entries == 0 && len(p.lanes) == 0 && !p.share.isPublished()
		if unused {
			delete(ps.byName, p.name)
		}
		return unused
	})
}

// leave is called when an entry that referred to p is recycled.
func (ps *pools) leave(p *pool) {
	p.entries--
	if p.removed && p.entries == 0 {
		ps.sweep()
	}
}
