package gate

import (
	"maps"
	"slices"
	"time"
)

const (
	staleAfter = 5 * time.Second
	// A deleted entry is remembered for this long, so that a late update cannot revive it.
	tombstoneLife = time.Minute
)

// cluster is what a gate knows of the other nodes.
type cluster struct {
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

func newCluster(start time.Time) *cluster {
	return &cluster{
		incarnation: uint64(start.UnixNano()),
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
				g.config.Topic.Exchange(g.changedEntries(true))
				return
			}
		}
	}()
}

func (g *Gate) heartbeat() {
	update := g.config.Topic.Exchange(g.changedEntries(false))
	g.mu.Lock()
	defer g.unlock()
	c := g.cluster
	if c.inTouch = update.InTouch; c.inTouch {
		c.lastInTouch = g.now()
	}
	if update.Nodes != nil {
		c.nodes = slices.Clone(update.Nodes)
	}
	if update.Snapshot {
		clear(c.pools)
		clear(c.tombstones)
		c.republish = true
	}
	maps.DeleteFunc(c.tombstones, func(_ Key, t tombstone) bool { return t.until <= g.now() })
	for _, e := range update.Entries {
		if !e.wellFormed() {
			c.malformed++
		} else if e.Node != g.config.Node {
			c.apply(e, g.now())
		}
	}
	g.rationPools()
}

func (g *Gate) changedEntries(leaving bool) (changed []Entry) {
	g.mu.Lock()
	defer g.unlock()
	c := g.cluster
	for _, p := range g.pools {
		if p.secondary {
			continue // its limit is each node's own
		}
		if c.inTouch { // a slot that is passed on unheard would be used by nobody
			p.passTurn()
		}
		last, usage := p.published, p.usage()
		differs := usage != last.Usage || usage != Usage{} && p.ration.turn != last.Turn
		if differs || last.Sequence != 0 && (c.republish || leaving) {
			c.sequence++
			p.published = Entry{Key{p.name, g.config.Node}, c.incarnation, c.sequence, leaving, usage, p.ration.turn, 0}
			changed = append(changed, p.published)
		}
	}
	c.republish = false
	return changed
}

func (c *cluster) apply(e Entry, now time.Duration) {
	nodes := c.pools[e.Pool]
	if known, ok := nodes[e.Node]; ok && !e.supersedes(known) {
		return
	}
	if gone, ok := c.tombstones[e.Key]; ok && !e.supersedes(gone.entry) {
		return
	}
	if e.Deleted {
		c.tombstones[e.Key] = tombstone{e, now + tombstoneLife}
		if delete(nodes, e.Node); len(nodes) == 0 {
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

func (c *cluster) usageOf(pool string) (total Usage) {
	for _, e := range c.pools[pool] {
		total = total.plus(e.Usage)
	}
	return total
}

func (g *Gate) stale() bool {
	return g.cluster != nil && g.now()-g.cluster.lastInTouch >= staleAfter
}
