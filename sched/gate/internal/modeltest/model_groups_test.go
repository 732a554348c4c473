package modeltest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

// tally returns the statistics that r counts towards, if any.
func (m *model) tally(r *request) *gate.GroupStats {
	if r.Callback || len(m.tallies) == 1 {
		return nil
	}
	return cmp.Or(m.tallies[r.Group], m.tallies[""])
}

// setGroups keeps the counters of the groups that are still named.
func (m *model) setGroups() {
	next := map[string]*gate.GroupStats{"": m.tallies[""]}
	for name, group := range m.limits.Groups {
		next[name] = cmp.Or(m.tallies[name], &gate.GroupStats{Name: name})
		next[name].Weight = cmp.Or(group.Weight, 1)
	}
	m.tallies = next
}

func (m *model) groupStats() (all []gate.GroupStats) {
	if len(m.tallies) == 1 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(m.tallies)) {
		t := m.tallies[name]
		stats := *t
		stats.Waiting = m.count(func(r *request) bool { return r.waiting() && m.tally(r) == t })
		stats.Running = m.count(func(r *request) bool { return r.begun() && m.tally(r) == t })
		all = append(all, stats)
	}
	return all
}
