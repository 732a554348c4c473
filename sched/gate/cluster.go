package gate

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	staleAfter = 5 * time.Second
	// A deleted entry is remembered for this long, so that a late update cannot revive it.
	tombstoneLife = time.Minute
)

// A cluster is what a gate knows of the other nodes. A nil one has none.
type cluster struct {
	node  string
	clock *clock

	incarnation, sequence uint64
	republish             bool
	inTouch               bool // at the last heartbeat
	lastInTouch           time.Duration
	malformed             uint64

	nodes      []string
	pools      map[string]map[string]Entry // by pool, then node
	tombstones map[Key]tombstone

	drained chan struct{} // closed once the gate is closed and its work has ended
	left    chan struct{} // closed once its entries are deleted
}

type tombstone struct {
	entry Entry
	until time.Duration
}

func newCluster(node string, clock *clock) *cluster {
	return &cluster{
		node:        node,
		clock:       clock,
		incarnation: uint64(clock.start.UnixNano()),
		pools:       map[string]map[string]Entry{},
		tombstones:  map[Key]tombstone{},
		drained:     make(chan struct{}),
		left:        make(chan struct{}),
	}
}

func (g *Gate) joinCluster() {
	if g.cluster == nil {
		return
	}
	go func() {
		defer close(g.cluster.left)
		ticker := time.NewTicker(g.config.Heartbeat)
		defer ticker.Stop()
		for {
			g.heartbeat()
			select {
			case <-ticker.C:
			case <-g.cluster.drained:
				g.exchange(true)
				return
			}
		}
	}()
}

func (g *Gate) heartbeat() {
	update := g.exchange(false)
	g.locked(func() {
		g.cluster.hear(update)
		g.cluster.divide(g.pools.all)
	})
}

func (g *Gate) exchange(leaving bool) Update {
	var changed []Entry
	g.locked(func() {
		changed = g.cluster.publish(g.pools.all, g.blocked, leaving)
		if slices.ContainsFunc(changed, func(e Entry) bool { return e.Deleted }) {
			g.pools.sweep()
		}
	})
	return g.config.Topic.Exchange(changed)
}

// publish returns this node's entries that have changed.
func (c *cluster) publish(pools []*pool, blocked func(*pool) int, leaving bool) (changed []Entry) {
	for _, p := range pools {
		if p.rules.secondary {
			continue
		}
		if c.inTouch { // otherwise no other node would learn that the slot is now its own
			p.passTurn()
		}
		s := &p.share
		last := s.published
		next := Entry{Key: Key{p.name, c.node}, Incarnation: c.incarnation, Usage: p.usage(), Turn: s.turn, Blocked: blocked(p)}
		next.Deleted = leaving || p.removed && next.Usage == Usage{}
		differs := next.Usage != last.Usage || next.Blocked != last.Blocked || next.Usage != Usage{} && next.Turn != last.Turn
		if differs || s.isPublished() && (c.republish || next.Deleted) {
			c.sequence++
			next.Sequence = c.sequence
			s.published = next
			changed = append(changed, next)
		}
	}
	c.republish = false
	return changed
}

func (c *cluster) hear(update Update) {
	now := c.clock.now()
	c.inTouch = update.InTouch
	if c.inTouch {
		c.lastInTouch = now
	}
	if update.Nodes != nil {
		c.nodes = slices.Clone(update.Nodes)
	}
	if update.Snapshot {
		clear(c.pools)
		clear(c.tombstones)
		c.republish = true
	}
	maps.DeleteFunc(c.tombstones, func(_ Key, t tombstone) bool { return t.until <= now })
	for _, e := range update.Entries {
		if !e.wellFormed() {
			c.malformed++
		} else if e.Node != c.node {
			c.apply(e)
		}
	}
}

func (c *cluster) apply(e Entry) {
	nodes := c.pools[e.Pool]
	if known, ok := nodes[e.Node]; ok && !e.supersedes(known) {
		return
	}
	if gone, ok := c.tombstones[e.Key]; ok && !e.supersedes(gone.entry) {
		return
	}
	if e.Deleted {
		c.tombstones[e.Key] = tombstone{e, c.clock.now() + tombstoneLife}
		delete(nodes, e.Node)
		if len(nodes) == 0 {
			delete(c.pools, e.Pool)
		}
		return
	}
	if nodes == nil {
		nodes = map[string]Entry{}
		c.pools[e.Pool] = nodes
	}
	nodes[e.Node] = e
}

// divide gives each pool its share, by what was last heard.
func (c *cluster) divide(pools []*pool) {
	if c == nil {
		return
	}
	for _, p := range pools {
		if !p.rules.secondary {
			p.divide(c.node, c.pools[p.name])
		}
	}
}

func totalUsage(nodes map[string]Entry) (total Usage) {
	for _, e := range nodes {
		total = total.plus(e.Usage)
	}
	return total
}

func (c *cluster) stale() bool { return c != nil && c.clock.now()-c.lastInTouch >= staleAfter }

func (c *cluster) stats() *ClusterStats {
	if c == nil {
		return nil
	}
	s := &ClusterStats{Node: c.node, TopicAge: c.clock.now() - c.lastInTouch, Stale: c.stale(), Malformed: c.malformed}
	for _, nodes := range c.pools {
		for _, e := range nodes {
			s.Entries, s.Peers = append(s.Entries, e), append(s.Peers, e.Node)
		}
	}
	s.Peers = slices.DeleteFunc(append(s.Peers, c.nodes...), func(node string) bool { return node == c.node })
	slices.Sort(s.Peers)
	s.Peers = slices.Compact(s.Peers)
	slices.SortFunc(s.Entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Node, b.Node)) })
	return s
}
