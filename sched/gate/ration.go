package gate

// turnLength is for how many heartbeats a node uses an odd slot before passing
// it on. Each handover leaves the slot idle for about one.
const turnLength = 10

// A ration is how much of a pool this node may take while other nodes have waiters too.
type ration struct {
	// allowance is how many more waiters it may release before it looks again.
	// It keeps all the nodes from rushing at the same free slots.
	allowance int
	// share is how many it may run. Without it, a node that holds every slot
	// would refill each one before the others saw it free.
	share int

	turn, lastTurn uint64
	hasOddSlot     bool
	beatsUsed      int
}

func (p *pool) contested() bool { return p.remote.Queued > 0 && p.limits.running < noCountLimit }

func (p *pool) overShare() bool { return p.contested() && p.running >= p.ration.share }

// rationed reports whether e must leave its pool's free slots to other nodes.
func (g *Gate) rationed(e *entry) bool {
	p := e.pool
	return p.overShare() || p.contested() && p.ration.allowance <= 0 && e != g.room.outranking
}

func (p *pool) renewAllowance() {
	if p.contested() {
		p.ration.allowance = allowance(p.waiting, p.waiting+p.remote.Queued, p.limits.running-p.running-p.remote.Running)
	}
}

// allowance is this node's part of the free slots, in proportion to its waiters.
func allowance(localQueued, clusterQueued, free int) int {
	if free <= 0 || localQueued == 0 {
		return 0
	}
	return min(localQueued, max(1, int(int64(localQueued)*int64(free)/int64(clusterQueued))))
}

func (g *Gate) rationPools() {
	if g.cluster == nil {
		return
	}
	for _, p := range g.pools {
		if p.secondary {
			continue
		}
		others, r := g.cluster.pools[p.name], &p.ration
		p.remote = g.cluster.usageOf(p.name)
		for _, e := range others {
			r.lastTurn = max(r.lastTurn, e.Turn)
		}
		// Every node works from what was published, so that they agree. One that
		// published nothing reckons with one request, at the back of the line.
		self := p.published
		if self.Node = g.config.Node; self.demand() == 0 {
			r.turn = r.lastTurn + 1
			self.Queued, self.Turn = 1, r.turn
		}
		r.share, r.hasOddSlot = shareOf(self, others, p.limits.running)
		p.renewAllowance()
	}
}

// passTurn sends the node to the back of the line once it has had an odd slot
// for long enough. That counts from when the slot is vacated, used or not, so a
// node that lacks permits or memory cannot hold the line up.
func (p *pool) passTurn() {
	r := &p.ration
	if !p.contested() || !r.hasOddSlot || p.running < r.share && p.full() {
		return
	}
	if r.beatsUsed++; r.beatsUsed >= turnLength {
		r.turn, r.beatsUsed = max(r.turn, r.lastTurn)+1, 0
	}
}

func (e Entry) demand() int64 { return int64(e.Running) + int64(e.Queued) }

func (e Entry) aheadOf(other Entry) bool {
	return e.Turn < other.Turn || e.Turn == other.Turn && e.Node < other.Node
}

// shareOf divides slots among the nodes that want any: one each if there are
// enough, the rest in proportion to demand, and the odd ones by turn.
func shareOf(self Entry, others map[string]Entry, slots int) (share int, hasOddSlot bool) {
	nodes, demand := int64(1), self.demand()
	for _, e := range others {
		nodes += min(1, e.demand())
		demand += e.demand()
	}
	total := int64(slots)
	if demand <= total {
		return int(total - demand + self.demand()), false
	}
	even := func(e Entry) int64 {
		if total < nodes || e.demand() == 0 {
			return 0
		}
		return 1 + (total-nodes)*(e.demand()-1)/(demand-nodes)
	}

	odd, ahead := total-even(self), int64(0)
	for _, e := range others {
		odd -= even(e)
		if even(e) < e.demand() && e.aheadOf(self) {
			ahead++
		}
	}
	if ahead < odd && even(self) < self.demand() {
		return int(even(self)) + 1, true
	}
	return int(even(self)), false
}
