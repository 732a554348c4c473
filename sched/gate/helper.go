package gate

// A request may have one helper: a goroutine that computes beside its own, under the same permit
// and time slices. Package sched reaches these methods through the context's [timeslice.Holder].

// HasRoomForHelper reports whether the gate is so idle that every running request could have one.
func (m *ticketContext) HasRoomForHelper(processors int) (room bool) {
	m.ticket.update(func(g *Gate, e *entry) {
		running := g.permits.held[inbound] + g.permits.held[callback]
		room = e.permit == sharedPermit && e.subtasks == 0 && !g.contended() && 2*running <= min(g.permits.limit, processors)
	})
	return room
}

// SetHelping says whether the helper is computing, which is busy time.
func (m *ticketContext) SetHelping(helping bool) {
	m.ticket.update(func(g *Gate, e *entry) {
		if e.begun() {
			e.detail().helping = helping
			g.meter(e)
		}
	})
}
