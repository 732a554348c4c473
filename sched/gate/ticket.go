package gate

// A Ticket is a granted request, and the account of its memory: it satisfies
// databuffer.Account. Copies stand for the same request, and are safe for
// concurrent use. The zero value is a released ticket.
type Ticket struct {
	entry      *entry
	generation uint64
}

// Release returns the permit, the pool slot, the workers and what is unused of
// the memory reserved. Bytes that were charged stay so until they are refunded.
// A second call does nothing.
func (t Ticket) Release() {
	if t.entry == nil {
		return
	}
	g := t.lock()
	if t.begun() {
		g.finish(t.entry)
		g.conclude(t.entry)
	}
	g.unlock()
}

func (t Ticket) lock() *Gate {
	g := t.entry.gate
	g.mu.Lock()
	return g
}

// update calls f under the lock, unless the gate has forgotten the request.
func (t Ticket) update(f func(*Gate, *entry)) {
	if t.entry == nil {
		return
	}
	g := t.lock()
	defer g.unlock()
	if t.current() {
		f(g, t.entry)
	}
}

func (t Ticket) live() (live bool) {
	t.update(func(_ *Gate, e *entry) { live = e.begun() })
	return live
}

// These need the lock.

func (t Ticket) current() bool   { return t.entry != nil && t.entry.generation == t.generation }
func (t Ticket) at(s stage) bool { return t.current() && t.entry.stage == s }
func (t Ticket) begun() bool     { return t.current() && t.entry.begun() }
