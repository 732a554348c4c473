package gate

import "time"

// A meter measures how busy one request is.
type meter struct {
	busy int // goroutines

	// These are its workload's.
	since    time.Duration
	charged  time.Duration
	reported bool
}

// meter follows every change to how many goroutines a request keeps busy.
func (g *Gate) meter(e *entry) {
	if e.lane != nil || e.workload != nil {
		g.setBusy(e)
	}
}

func (g *Gate) setBusy(e *entry) {
	m, busy := &e.detail().meter, e.subtasks
	if e.stage == running {
		busy++
	}
	if l := e.lane; l != nil {
		l.busy += busy - m.busy
		g.room.refile(l)
	}
	if e.workload != nil {
		g.budgets.accrue(e)
		if busy > 0 {
			g.budgets.accrueLater()
		}
	}
	m.busy = busy
}
