package monitor

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/sched/gate"
)

func (s *status) addCluster(c *gate.ClusterStats) {
	s.Cluster = &cluster{c.Stale, c.TopicAge.Seconds()}
	s.Nodes[0].Name = shorten(c.Node, maxNameCharacters)
	slices.SortStableFunc(c.Entries, func(a, b gate.Entry) int { return cmp.Compare(a.Node, b.Node) })
	entries := c.Entries[:min(len(c.Entries), maxNodeEntries)]
	s.Omitted.NodeEntries = len(c.Entries) - len(entries)

	shown := map[string][]nodePool{}
	for _, e := range entries {
		shown[e.Node] = append(shown[e.Node], nodePool{shorten(e.Pool, maxNameCharacters), usageOf(e.Usage)})
	}
	// A node whose entries were all left out is left out too, or it would look idle.
	busy := map[string]bool{}
	for _, e := range c.Entries {
		busy[e.Node] = true
	}
	peers := len(busy)
	for _, name := range c.Peers {
		if busy[name] {
			continue
		}
		peers++
		if len(shown) < maxPeers {
			shown[name] = []nodePool{}
		}
	}
	s.Omitted.Nodes = peers - len(shown)
	for _, name := range slices.Sorted(maps.Keys(shown)) {
		s.Nodes = append(s.Nodes, node{Name: shorten(name, maxNameCharacters), Stale: c.Stale, Pools: shown[name]})
	}
}
