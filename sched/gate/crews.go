package gate

// A worker is a call of Receive that is parked.
type worker struct {
	inLine link[worker]
	crew   *crew // nil for a general worker
	woken  signal

	// These are set if it was handed work.
	work   waiter
	ticket Ticket
}

// A crew is the workers pinned to one group name, and how much waits under that name.
type crew struct {
	name    string
	workers list[worker]
	waiting int
	matched link[crew]
}

// crews are a Queue's permits. Choosing work and handing it over are one step
// under the lock, so a worker that is cancelled can strand nothing.
type crews struct {
	general list[worker]
	pinned  map[string]*crew
	matched list[crew] // those with both a worker and work
}

func (c *crews) named(name string) *crew {
	if c.pinned[name] == nil {
		c.pinned[name] = &crew{name: name}
	}
	return c.pinned[name]
}

func (c *crews) refile(cr *crew) {
	c.matched.remove(&cr.matched)
	switch hasWorker, hasWork := cr.workers.len > 0, cr.waiting > 0; {
	case hasWorker && hasWork:
		c.matched.push(&cr.matched, cr)
	case !hasWorker && !hasWork:
		delete(c.pinned, cr.name)
	}
}

func (c *crews) addWaiter(name string) *crew {
	cr := c.named(name)
	cr.waiting++
	c.refile(cr)
	return cr
}

func (c *crews) removeWaiter(cr *crew) {
	cr.waiting--
	c.refile(cr)
}

func (c *crews) park(w *worker) {
	if w.crew == nil {
		c.general.push(&w.inLine, w)
		return
	}
	w.crew.workers.push(&w.inLine, w)
	c.refile(w.crew)
}

func (g *Gate) unpark(w *worker, outcome error) {
	if w.crew == nil {
		g.crews.general.remove(&w.inLine)
	} else {
		w.crew.workers.remove(&w.inLine)
		g.crews.refile(w.crew)
	}
	g.wakeLater(w.woken, outcome)
}

// workerFor prefers a pinned worker, which leaves the general ones for groups that have none.
func (c *crews) workerFor(name string) *worker {
	if cr := c.pinned[name]; cr != nil && cr.workers.len > 0 {
		return cr.workers.first()
	}
	return c.general.first()
}

// firstPinnedLane returns the best lane that a pinned worker could serve.
func (c *crews) firstPinnedLane(p *pool, band int) (best *place[group]) {
	for cr := range c.matched.all() {
		if gr := p.groups[groupKey{band, cr.name}]; gr != nil && gr.lane.owner != nil {
			best = earlier(best, &gr.lane)
		}
	}
	return best
}

func (g *Gate) assign(e *entry, work waiter) {
	w := g.crews.workerFor(e.groupName)
	w.work, w.ticket, e.hasTask = work, e.ticket(), false
	g.unpark(w, nil)
}

// dismissPinnedWorkers sends them away empty-handed, or with ErrClosed.
func (g *Gate) dismissPinnedWorkers() {
	var outcome error
	if g.closed {
		outcome = closedError()
	}
	for _, cr := range g.crews.pinned {
		for w := range cr.workers.all() {
			g.unpark(w, outcome)
		}
	}
}

func (g *Gate) dismissWorkers() {
	g.dismissPinnedWorkers()
	for w := range g.crews.general.all() {
		g.unpark(w, closedError())
	}
}
