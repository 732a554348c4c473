package etcdtopic

import (
	"maps"
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

// A view turns the other nodes' records into the entries that a gate has yet to hear.
type view struct {
	pools    map[string]map[string]counts // by node, then pool
	unread   map[gate.Key]gate.Entry
	snapshot bool
}

// newView returns a view whose first update replaces all that the gate knows.
func newView() *view {
	return &view{pools: map[string]map[string]counts{}, unread: map[gate.Key]gate.Entry{}, snapshot: true}
}

// set replaces all of a node's pools. A node that has gone has none.
func (v *view) set(node string, pools map[string]counts, revision int64) {
	for pool := range v.pools[node] {
		if _, kept := pools[pool]; !kept {
			key := gate.Key{Pool: pool, Node: node}
			v.unread[key] = gate.Entry{Key: key, Sequence: uint64(revision), Deleted: true}
		}
	}
	for pool, c := range pools {
		key := gate.Key{Pool: pool, Node: node}
		v.unread[key] = c.entry(key, revision)
	}
	if v.pools[node] = pools; len(pools) == 0 {
		delete(v.pools, node)
	}
}

// skip leaves a node's last counts standing. The gate counts an entry with no pool as malformed.
func (v *view) skip(node string) {
	key := gate.Key{Node: node}
	v.unread[key] = gate.Entry{Key: key}
}

func (v *view) take() gate.Update {
	update := gate.Update{Snapshot: v.snapshot, Entries: slices.Collect(maps.Values(v.unread))}
	v.snapshot = false
	clear(v.unread)
	return update
}
