package gate

import (
	"cmp"
	"slices"
	"time"
)

// tallies holds the counters of each configured group. All other groups share one set,
// because clients choose their names and could add any number.
type tallies struct {
	enabled bool
	named   map[string]*tally
	others  tally
}

// A tally is one group's counters. A nil one counts nothing.
type tally struct {
	GroupStats
	working int
	since   time.Duration
}

func (ts *tallies) configure(weights map[string]int, always bool) {
	previous := ts.named
	ts.enabled, ts.named, ts.others.Weight = always || len(weights) > 0, make(map[string]*tally, len(weights)), 1
	for name, weight := range weights {
		t := cmp.Or(previous[name], new(tally))
		t.Name, t.Weight = name, weight
		ts.named[name] = t
	}
}

func (ts *tallies) of(group string) *tally {
	if !ts.enabled {
		return nil
	}
	return cmp.Or(ts.named[group], &ts.others)
}

// attach has e counted for its group from now on.
func (ts *tallies) attach(e *entry, clock *clock) {
	next := ts.of(e.group)
	if e.class == callback || next == e.tally() {
		return
	}
	d := e.detail()
	d.tally.addBusy(clock.now(), -d.meter.working)
	d.tally = next
	d.tally.addBusy(clock.now(), d.meter.working)
}

func (e *entry) tally() *tally {
	if e.details == nil {
		return nil
	}
	return e.details.tally
}

func (t *tally) addBusy(now time.Duration, working int) {
	if t != nil {
		t.BusyTime += (now - t.since) * time.Duration(t.working)
		t.working += working
		t.since = now
	}
}

func (t *tally) countGrant(waited time.Duration) {
	if t != nil {
		t.Granted++
		t.WaitTime += waited
	}
}

func (t *tally) countRefusal() {
	if t != nil {
		t.Refused++
	}
}

func (ts *tallies) stats(entries *registry, executor executor, now time.Duration) (stats []GroupStats) {
	if !ts.enabled {
		return nil
	}
	all := []*tally{&ts.others}
	for _, t := range ts.named {
		all = append(all, t)
	}
	for _, t := range all {
		t.addBusy(now, 0)
		t.Waiting, t.Running, t.IdleWorkers = 0, 0, 0
	}
	for e := range entries.All() {
		switch t := e.tally(); {
		case t == nil:
		case e.stage == waiting:
			t.Waiting++
		case e.begun():
			t.Running++
		}
	}
	for group, idle := range executor.dedicated() {
		ts.of(group).IdleWorkers += idle
	}
	for _, t := range all {
		stats = append(stats, t.GroupStats)
	}
	slices.SortFunc(stats, func(a, b GroupStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}
