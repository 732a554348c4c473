package gate

import (
	"cmp"
	"slices"
	"time"
)

const accrualInterval = 100 * time.Millisecond

// A workload is the use of one budget in the current window.
type workload struct {
	name      string
	budget    Budget
	used      Budget
	total     Budget
	windowEnd time.Duration
	enforced  bool // its requests were stopped, and it is still over budget
}

// budgets measures the workloads, and is the constraint that refuses those that have spent their budget.
type budgets struct {
	clock   *clock
	entries *registry
	// onSpent ends the requests of a workload that has just spent its budget.
	onSpent func(*workload, Reason)

	config   Workloads
	budgeted map[string]*workload
	// others counts all workloads that have no budget. Clients choose the names, so a
	// counter for each could grow without bound.
	others  workload
	accrual alarm // set while any request is busy
}

func (b *budgets) configure(config Workloads) {
	previous := b.budgeted
	b.config, b.budgeted = config, make(map[string]*workload)
	for name, budget := range config.Budgets {
		w := cmp.Or(previous[name], &workload{name: name})
		if w.budget != budget || previous[name] == nil {
			w.budget, w.used, w.windowEnd = budget, Budget{}, b.clock.now()+config.Window
		}
		delete(previous, name)
		b.budgeted[name] = w
		b.enforce(w)
	}
	for _, deleted := range previous {
		deleted.budget = Budget{}
	}
}

// attach sets the workloads that are charged for e.
func (b *budgets) attach(e *entry, req *Request) {
	if !b.config.Collect {
		return
	}
	own := cmp.Or(b.budgeted[cmp.Or(req.Workload, DefaultWorkload)], &b.others)
	e.workloads[0] = own
	if secondary := b.budgeted[SecondaryWorkload]; req.Secondary && secondary != own {
		e.workloads[1] = secondary
	}
}

func (b *budgets) check(e *entry) verdict {
	if b.reason(e).Cause != "" {
		return never
	}
	return fits
}

func (b *budgets) reason(e *entry) Reason {
	for _, w := range e.workloads {
		if w == nil {
			break
		}
		if reason, spent := b.spent(w); spent {
			return reason
		}
	}
	return Reason{}
}

func (*budgets) block(*entry) scope { return ownLane }

// rollWindow restores w's allowance if its window has ended.
func (b *budgets) rollWindow(w *workload) {
	if now, window := b.clock.now(), b.config.Window; window > 0 && now >= w.windowEnd {
		w.used = Budget{}
		w.windowEnd += (now - w.windowEnd).Truncate(window) + window
	}
}

func (b *budgets) spent(w *workload) (reason Reason, spent bool) {
	b.rollWindow(w)
	switch {
	case !b.config.Enforce:
	case w.budget.BusyTime > 0 && w.used.BusyTime >= w.budget.BusyTime:
		return Reason{Cause: CauseBusyTime, Name: w.name, Used: w.used.BusyTime.Milliseconds(), Limit: w.budget.BusyTime.Milliseconds()}, true
	case w.budget.Bytes > 0 && w.used.Bytes >= w.budget.Bytes:
		return Reason{Cause: CauseBytes, Name: w.name, Used: w.used.Bytes, Limit: w.budget.Bytes}, true
	}
	w.enforced = false
	return Reason{}, false
}

func (b *budgets) enforce(w *workload) {
	if reason, spent := b.spent(w); spent && !w.enforced {
		w.enforced = true
		b.onSpent(w, reason)
	}
}

// spend charges e's workloads, if it has any.
func (b *budgets) spend(e *entry, cost Budget) {
	for _, w := range e.workloads {
		if w != nil {
			b.spendOf(w, cost)
		}
	}
}

func (b *budgets) spendOf(w *workload, cost Budget) {
	b.rollWindow(w)
	for _, sum := range [...]*Budget{&w.used, &w.total} {
		sum.BusyTime = max(0, sum.BusyTime+cost.BusyTime)
		sum.Bytes = min(sum.Bytes+min(cost.Bytes, noByteLimit), noByteLimit)
	}
	b.enforce(w)
}

// accrue charges e up to now, for the goroutines that it has had busy.
func (b *budgets) accrue(e *entry, busy int) {
	m, now := &e.details.meter, b.clock.now()
	elapsed := (now - m.accrued) * time.Duration(busy)
	m.accrued = now
	if elapsed > 0 && !m.reported {
		m.charged += elapsed
		b.spend(e, Budget{BusyTime: elapsed})
	}
}

// accrueAll charges every busy request up to now, and reports whether there is any.
func (b *budgets) accrueAll() bool {
	var busy []*entry // charging can fail waiters, which changes the list
	for e := range b.entries.All() {
		if e.workloads[0] != nil && e.begun() && e.details.meter.busy > 0 {
			busy = append(busy, e)
		}
	}
	for _, e := range busy {
		b.accrue(e, e.details.meter.busy)
	}
	return len(busy) > 0
}

func (b *budgets) accrueLater() {
	if b.accrual.isSet() {
		return
	}
	b.clock.set(&b.accrual, accrualInterval, func() {
		if b.accrueAll() {
			b.accrueLater()
		}
	})
}

func (b *budgets) stats() (stats []WorkloadStats) {
	if !b.config.Collect {
		return nil
	}
	add := func(w *workload) {
		b.rollWindow(w)
		stats = append(stats, WorkloadStats{w.name, w.budget, w.used, w.total})
	}
	add(&b.others)
	for _, w := range b.budgeted {
		add(w)
	}
	slices.SortFunc(stats, func(a, b WorkloadStats) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

// endWorkload stops w's running requests, and fails its waiters.
func (g *Gate) endWorkload(w *workload, reason Reason) {
	for e := range g.entries.All() {
		if slices.Contains(e.workloads[:], w) && e.begun() {
			g.stop(e, refusal(ErrResourceLimit, reason))
		}
	}
	for e := range g.entries.waiters() {
		if slices.Contains(e.workloads[:], w) {
			g.fail(e, ErrResourceLimit, reason)
		}
	}
}

// ReportBusyTime says that total is the request's true cost so far. Its workload
// is charged that in place of the wall time, and from then on only by further reports.
func (t Ticket) ReportBusyTime(total time.Duration) {
	t.update(func(g *Gate, e *entry) {
		if e.workloads[0] != nil && e.begun() {
			m, total := &e.details.meter, max(0, min(total, time.Duration(noByteLimit)))
			more := total - m.charged
			m.charged, m.reported = total, true
			g.budgets.spend(e, Budget{BusyTime: more})
		}
	})
}

// ReportBytes charges the request's workload for bytes that it allocated without [Ticket.Charge].
func (t Ticket) ReportBytes(bytes int64) {
	t.update(func(g *Gate, e *entry) { g.budgets.spend(e.account(), Budget{Bytes: max(0, bytes)}) })
}
