package gate

// A request may have one helper: a goroutine that computes beside its own, under the same permit and
// time slices. The permit is then given up only while both wait, so that neither computes without it.
//
// Package sched reaches the exported methods through its context's time slicer.

// HasRoomForHelper reports whether the gate is so idle that every running request could have one.
// This one must also have reserved bytes, and be able to grow by twice as many: Arrow batches can be far larger than their block.
func (m *ticketContext) HasRoomForHelper(processors int, bytes int64) (room bool) {
	m.ticket.update(func(g *Gate, e *entry) {
		running := g.permits.held[inbound] + g.permits.held[callback]
		idle := !g.contended() && 2*running <= min(g.permits.limit, processors)
		room = idle && e.class == inbound && e.permit == sharedPermit && e.subtasks == 0 && e.estimate >= bytes && g.hasRoomToGrow(e, 2*bytes)
	})
	return room
}

// HasReserved reports whether the request can take so many more bytes from what it has reserved.
func (m *ticketContext) HasReserved(bytes int64) (has bool) {
	m.ticket.update(func(_ *Gate, e *entry) { has = e.covers(bytes) })
	return has
}

// SetHelped says that the helper has begun, or ended.
func (m *ticketContext) SetHelped(helped bool) {
	m.ticket.update(func(g *Gate, e *entry) {
		if e.begun() {
			e.detail().helped = helped
			g.noteWaits(e)
		}
	})
}

// SetSending says whether something that the request has encoded is on its way to the reader. From the first
// call on, [Ticket.YieldTurn] does not imply that, since an encoder keeps its block and its compressor.
func (m *ticketContext) SetSending(sending bool) {
	m.ticket.update(func(_ *Gate, e *entry) {
		if e.begun() {
			e.detail().encodes, e.details.sending = true, sending
		}
	})
}

// noteWaits takes e's permit away if all who hold it are waiting.
func (g *Gate) noteWaits(e *entry) {
	if e.waits() > e.helpers() {
		g.stepAside(e)
	} else {
		g.meter(e)
	}
}

// waits counts e's goroutines that have yielded, or wait for memory.
func (e *entry) waits() int {
	if e.details == nil {
		return 0
	}
	return e.details.yields + e.details.demands
}

func (e *entry) helpers() int {
	if e.details != nil && e.details.helped {
		return 1
	}
	return 0
}
