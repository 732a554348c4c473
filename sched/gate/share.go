package gate

import (
	"github.com/tablewire/tablewire/sched/gate/internal/slots"
)

// An odd slot is one that is left over when a pool's slots do not divide evenly among the
// nodes. oddSlotBeats is for how many heartbeats a node uses one before passing it on.
// Each handover leaves the slot idle for about one heartbeat.
const oddSlotBeats = 10

// A share is how much of a pool this node may take while other nodes have waiters too.
type share struct {
	// slots is how many it may run. Without this limit, a node that holds every
	// slot would refill each one before the others saw it free.
	slots int
	// allowance is how many more waiters it may release before it looks again.
	// It keeps all the nodes from rushing at the same free slots.
	allowance int

	turn, lastTurn uint64
	hasOddSlot     bool
	beatsUsed      int
	published      Entry
}

func (s *share) isPublished() bool { return s.published.Sequence != 0 && !s.published.Deleted }

// blocked returns how many of p's waiters this node could not run, whatever its share.
func (g *Gate) blocked(p *pool) int {
	if p.waiting == 0 || p.limits.running == noCountLimit {
		return 0
	}
	usable := g.executor.usable(p)
	if first := p.firstWaiter(); len(p.ready[0])+len(p.ready[1])+len(p.ready[2]) == 0 {
		usable = 0 // every group is at its worker limit
	} else if g.memory.check(first, 0) != fits || g.memory.fencedAgainst(first) {
		usable = min(usable, 1) // one slot lets the first waiter claim memory, or shed a stalled request
	}
	return max(0, p.waiting-usable)
}

func (p *pool) contested() bool { return p.wanted > 0 && p.limits.running < noCountLimit }

func (p *pool) overShare() bool { return p.contested() && p.running >= p.share.slots }

func (p *pool) renewAllowance() {
	if p.contested() {
		p.share.allowance = slots.Allowance(p.waiting, p.waiting+p.wanted, p.limits.running-p.running-p.remote.Running)
	}
}

func (e Entry) claim() slots.Claim {
	return slots.Claim{Node: e.Node, Demand: int64(e.Running) + int64(e.Queued-e.Blocked), Turn: e.Turn}
}

// divide works out the share of the named node, from the other nodes' entries.
func (p *pool) divide(node string, others map[string]Entry) {
	s := &p.share
	p.remote, p.wanted = totalUsage(others), 0
	for _, e := range others {
		p.wanted = min(p.wanted+e.Queued-e.Blocked, noCountLimit-1)
		s.lastTurn = max(s.lastTurn, e.Turn)
	}
	// Use this node's published counts and not its current ones, so that all nodes reach the
	// same answer. A node that has published nothing assumes one request, at the back of the
	// line.
	self := s.published.claim()
	self.Node = node
	if self.Demand == 0 {
		s.turn = s.lastTurn + 1
		self.Demand, self.Turn = 1, s.turn
	}
	claims := func(yield func(slots.Claim) bool) {
		for _, e := range others {
			if !yield(e.claim()) {
				return
			}
		}
	}
	s.slots, s.hasOddSlot = slots.Share(self, claims, p.limits.running)
	p.renewAllowance()
}

// passTurn sends the node to the back of the line once it has had an odd slot
// for long enough. That counts from when the slot is vacated, used or not, so a
// node that lacks permits or memory cannot hold the line up.
func (p *pool) passTurn() {
	s := &p.share
	if !p.contested() || !s.hasOddSlot || p.running < s.slots && p.full() {
		return
	}
	s.beatsUsed++
	if s.beatsUsed >= oddSlotBeats {
		s.turn, s.beatsUsed = max(s.turn, s.lastTurn)+1, 0
	}
}

// nodeShare is the constraint that leaves a pool's free slots to other nodes.
type nodeShare struct {
	shedder *shedder
	cluster *cluster
}

func (nodeShare) check(e *entry) verdict {
	p := e.pool
	return waitIf(p.overShare() || p.contested() && p.share.allowance <= 0 && !e.firstInPool)
}

func (n nodeShare) reason(e *entry) Reason {
	p := e.pool
	return Reason{Cause: CauseNodeShare, Name: p.name, Used: int64(p.running), Limit: int64(p.share.slots), Stale: n.cluster.stale()}
}

func (n nodeShare) block(e *entry) scope {
	if e.pool.overShare() {
		n.shedder.freeSlot(e)
	}
	return ownPool
}
