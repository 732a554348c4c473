package etcdtopic

import (
	"maps"
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

// A view turns the other nodes' records into the entries that a gate has yet to hear.
type view struct {
	pools        map[string]map[string]counts // by live node, then pool
	unread       map[gate.Key]gate.Entry
	snapshot     bool
	nodesChanged bool
}

// newView returns a view whose first update replaces all that the gate knows.
func newView() *view {
	return &view{pools: map[string]map[string]counts{}, unread: map[gate.Key]gate.Entry{}, snapshot: true}
}

// set replaces all of a live node's pools. An idle node has none.
func (v *view) set(node string, pools map[string]counts, revision int64) {
	for pool := range v.pools[node] {
		if _, kept := pools[pool]; !kept {
			key := gate.Key{Pool: pool, Node: node}
			v.unread[key] = gate.Entry{Key: key, Sequence: uint64(revision), Deleted: true}
		}
	}
	for pool, c := range pools {
		if !c.blockedInRange() {
			v.skipPool(node, pool)
			continue
		}
		key := gate.Key{Pool: pool, Node: node}
		v.unread[key] = c.entry(key, revision)
	}
	if _, known := v.pools[node]; !known {
		v.nodesChanged = true
	}
	v.pools[node] = pools
}

// remove forgets a node that has gone.
func (v *view) remove(node string, revision int64) {
	v.set(node, nil, revision)
	delete(v.pools, node)
	v.nodesChanged = true
}

// skip is for a record that cannot be read. The node's last counts stay in force, and the
// gate is sent an entry with no pool, which it counts as malformed.
func (v *view) skip(node string) {
	key := gate.Key{Node: node}
	v.unread[key] = gate.Entry{Key: key}
}

// skipPool does the same for one of a node's pools.
func (v *view) skipPool(node, pool string) {
	v.unread[gate.Key{Pool: pool, Node: node}] = gate.Entry{Key: gate.Key{Node: node}}
}

func (v *view) take() gate.Update {
	update := gate.Update{Snapshot: v.snapshot, Entries: slices.Collect(maps.Values(v.unread))}
	if v.snapshot || v.nodesChanged {
		update.Nodes = v.nodes()
	}
	v.snapshot, v.nodesChanged = false, false
	clear(v.unread)
	return update
}

// nodes returns the live nodes' names. It never returns nil, which the gate would take to
// mean "no change".
func (v *view) nodes() []string {
	names := make([]string, 0, len(v.pools))
	for _, name := range slices.Sorted(maps.Keys(v.pools)) {
		if name != "" { // a key that is just the directory names no node
			names = append(names, name)
		}
	}
	return names
}
