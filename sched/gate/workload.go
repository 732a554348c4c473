package gate

import (
	"cmp"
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
	enforced  bool // its requests have been stopped since it was last found in credit
}

type workloads struct {
	budgeted map[string]*workload
	// others stands for all names without a budget, since clients choose them.
	others workload
	timer  *time.Timer // set while any is busy
}

// A meter measures how busy one request is.
type meter struct {
	busy     int // goroutines
	since    time.Duration
	charged  time.Duration
	reported bool
}

func (g *Gate) configureWorkloads() {
	previous := g.workloads.budgeted
	g.workloads.budgeted = make(map[string]*workload)
	for name, budget := range g.limits.workloads.Budgets {
		w := cmp.Or(previous[name], &workload{name: name})
		if w.budget != budget || previous[name] == nil {
			w.budget, w.used, w.windowEnd = budget, Budget{}, g.now()+g.limits.workloads.Window
		}
		delete(previous, name)
		g.workloads.budgeted[name] = w
		g.enforce(w)
	}
	for _, deleted := range previous {
		deleted.budget = Budget{}
	}
}

func (g *Gate) attachWorkload(e *entry, req *Request) error {
	name := cmp.Or(req.Workload, DefaultWorkload)
	if req.Secondary {
		name = SecondaryWorkload
	}
	e.workload = cmp.Or(g.workloads.budgeted[name], &g.workloads.others)
	if reason, spent := g.spent(e.workload); spent {
		g.counters.overBudget++
		e.pool.counters.Rejected++
		return refusal(ErrResourceLimit, reason)
	}
	return nil
}

// rollWindow restores w's allowance if its window has ended.
func (g *Gate) rollWindow(w *workload) {
	if window := g.limits.workloads.Window; window > 0 && g.now() >= w.windowEnd {
		w.used = Budget{}
		w.windowEnd += (g.now() - w.windowEnd).Truncate(window) + window
	}
}

func (g *Gate) spent(w *workload) (reason Reason, spent bool) {
	g.rollWindow(w)
	switch {
	case !g.limits.workloads.Enforce:
	case w.budget.BusyTime > 0 && w.used.BusyTime >= w.budget.BusyTime:
		return Reason{Cause: CauseBusyTime, Name: w.name, Used: w.used.BusyTime.Milliseconds(), Limit: w.budget.BusyTime.Milliseconds()}, true
	case w.budget.Bytes > 0 && w.used.Bytes >= w.budget.Bytes:
		return Reason{Cause: CauseBytes, Name: w.name, Used: w.used.Bytes, Limit: w.budget.Bytes}, true
	}
	w.enforced = false
	return Reason{}, false
}

// enforce ends the requests of a workload that has just spent its budget.
func (g *Gate) enforce(w *workload) {
	reason, spent := g.spent(w)
	if !spent || w.enforced {
		return
	}
	w.enforced = true
	for e := range g.entries.all() {
		if e.workload == w && e.begun() {
			g.stop(e, refusal(ErrResourceLimit, reason))
		}
	}
	for e := range g.waiters() {
		if e.workload == w {
			g.fail(e, ErrResourceLimit, reason)
		}
	}
}

func (g *Gate) spend(w *workload, busy time.Duration, bytes int64) {
	g.rollWindow(w)
	for _, b := range [...]*Budget{&w.used, &w.total} {
		b.BusyTime = max(0, b.BusyTime+busy)
		b.Bytes = min(b.Bytes+min(bytes, noByteLimit), noByteLimit)
	}
	g.enforce(w)
}

func (g *Gate) spendBytes(e *entry, bytes int64) {
	if e.workload != nil {
		g.spend(e.workload, 0, bytes)
	}
}

func (g *Gate) meterIfNeeded(e *entry) {
	if e.group != nil || e.workload != nil {
		g.meter(e)
	}
}

// meter follows every change to how many goroutines a request keeps busy.
func (g *Gate) meter(e *entry) {
	m, busy := &e.detail().meter, e.subtasks
	if e.stage == running {
		busy++
	}
	if gr := e.group; gr != nil {
		g.settleTokens(gr)
		gr.tokens.busy += int64(busy - m.busy)
		g.regroup(gr)
	}
	if e.workload != nil {
		g.accrue(e)
		if busy > 0 {
			g.accrueLater()
		}
	}
	m.busy = busy
}

func (g *Gate) accrue(e *entry) {
	m := &e.details.meter
	elapsed := (g.now() - m.since) * time.Duration(m.busy)
	if m.since = g.now(); elapsed > 0 && !m.reported {
		m.charged += elapsed
		g.spend(e.workload, elapsed, 0)
	}
}

// accrueAll charges every busy request up to now, and reports whether there is any.
func (g *Gate) accrueAll() bool {
	var busy []*entry // charging can fail waiters, which changes the list
	for e := range g.entries.all() {
		if e.workload != nil && e.begun() && e.details.meter.busy > 0 {
			busy = append(busy, e)
		}
	}
	for _, e := range busy {
		g.accrue(e)
	}
	return len(busy) > 0
}

func (g *Gate) accrueLater() {
	if g.workloads.timer != nil {
		return
	}
	g.workloads.timer = time.AfterFunc(accrualInterval, func() {
		g.mu.Lock()
		defer g.unlock()
		if g.workloads.timer = nil; g.accrueAll() {
			g.accrueLater()
		}
	})
}

// ReportBusyTime says that total is the request's true cost so far. Its workload
// is charged that in place of the wall time, and from then on only by further reports.
func (t Ticket) ReportBusyTime(total time.Duration) {
	t.update(func(g *Gate, e *entry) {
		if e.workload != nil && e.begun() {
			m, total := &e.details.meter, max(0, min(total, time.Duration(noByteLimit)))
			more := total - m.charged
			m.charged, m.reported = total, true
			g.spend(e.workload, more, 0)
		}
	})
}

// ReportBytes charges the request's workload for bytes that it allocated without [Ticket.Charge].
func (t Ticket) ReportBytes(bytes int64) {
	t.update(func(g *Gate, e *entry) { g.spendBytes(cmp.Or(e.payer, e), max(0, bytes)) })
}
