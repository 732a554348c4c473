package gate

import "time"

// shedGrace is how long a request that was shed has to let go before the next is shed too.
const shedGrace = 200 * time.Millisecond

// shedding keeps a head from shedding more than it needs, by letting one victim go at a time.
type shedding struct {
	victim *entry
	grace  *time.Timer
}

// Stall reports that the request is held up by a reader that has stopped. Until
// Unstall, a higher priority that needs its pool slot or its memory may have
// shed called, once, with an [ErrResourceLimit]. shed must not block, and must
// soon cause the ticket's release and the refund of its bytes.
//
// A response may stall after its ticket is released, while its bytes are charged.
func (t Ticket) Stall(shed func(cause error)) {
	t.update(func(g *Gate, e *entry) {
		if d := e.detail(); !d.stalled && e.payer == nil {
			g.setStalled(e, true)
			d.shed, d.stall.rank.order = shed, g.nextInOrder()
			g.listStall(e)
		}
	})
}

// Unstall reports that the reader has moved again.
func (t Ticket) Unstall() { t.update((*Gate).unstall) }

func (g *Gate) unstall(e *entry) {
	if d := e.details; d != nil && d.stalled {
		g.unlistStall(e)
		g.setStalled(e, false)
		d.shed = nil
	}
}

func (g *Gate) setStalled(e *entry, stalled bool) {
	bytes := e.footprint()
	if e.details.stalled = stalled; !stalled {
		bytes = -bytes
	}
	e.pool.memory.stalled += bytes
	g.memory.stalled += bytes
}

func (g *Gate) forgetStall(e *entry) {
	g.unstall(e)
	if s := &g.shedding; s.victim == e {
		s.grace.Stop()
		*s = shedding{}
	}
}

// stalls are the requests of one pool and priority that can be shed, longest stalled first.
type stalls struct{ withSlot, withoutSlot heap[entry] }

func (e *entry) stallHeap() *heap[entry] {
	s := &e.pool.stalls[e.band()]
	if e.begun() && e.class == inbound {
		return &s.withSlot
	}
	return &s.withoutSlot
}

func (g *Gate) listStall(e *entry) {
	if d := e.details; d != nil && d.shed != nil {
		e.stallHeap().put(&d.stall, e, d.stall.rank)
	}
}

func (g *Gate) unlistStall(e *entry) {
	if d := e.details; d != nil && d.stall.owner != nil {
		e.stallHeap().remove(&d.stall)
	}
}

func (g *Gate) shedSlot(head *entry) {
	var longest *place[entry]
	for band := head.band() + 1; band < bands; band++ {
		longest = earlier(longest, head.pool.stalls[band].withSlot.top())
	}
	g.shed(longest)
}

func (g *Gate) shedMemory(head *entry, from ...*pool) {
	var longest *place[entry]
	for _, p := range from {
		for band := head.band() + 1; band < bands; band++ {
			longest = earlier(longest, earlier(p.stalls[band].withSlot.top(), p.stalls[band].withoutSlot.top()))
		}
	}
	g.shed(longest)
}

func (g *Gate) shed(victim *place[entry]) {
	if victim == nil || g.shedding.victim != nil {
		return
	}
	e, ticket := victim.owner, victim.owner.ticket()
	cause := refusal(ErrResourceLimit, Reason{Cause: CauseShed, Used: e.bytes})
	g.counters.shed++
	g.unlistStall(e)
	g.wakeLater(e.details.shed, cause)
	e.details.shed = nil
	g.stop(e, cause)
	g.shedding = shedding{e, time.AfterFunc(shedGrace, func() {
		ticket.update(func(g *Gate, e *entry) {
			if g.shedding.victim == e {
				g.shedding = shedding{}
			}
		})
	})}
}
