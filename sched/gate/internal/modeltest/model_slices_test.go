package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched/gate"
)

// This file has how requests give up their permits, and get one outside the limit.

const (
	turnLength = 2 * time.Millisecond
	lookPeriod = 4 * time.Millisecond
	stuckLooks = 8
)

type permit int

const (
	shared permit = iota
	spare
	borrowed
)

type cause string

const (
	ownYield  cause = "own yield"
	endOfTurn cause = "end of turn"
	preempted cause = "preempted"
)

// slicing is a request's use of permits. A time of zero means none.
type slicing struct {
	permit                permit
	took                  int64 // when it got that, in order
	ranAt, held           time.Duration
	sliceBegan, turnBegan time.Duration
	looks                 int // since it last showed progress

	checking  bool
	cause     cause
	paused    int64 // in order
	overdue   bool
	overdueAt time.Duration
}

type watch struct {
	nextLook time.Duration
	futile   int // turns on the spare permit since a holder of a shared one showed progress

	signs             int // loans in a row that a silent holder seemed to be waiting for
	lentAt, waryUntil time.Duration
}

// wary reports whether handlers seem to hold a lock at their checks.
func (m *model) wary() bool { return m.watch.signs >= 3 && m.now < m.watch.waryUntil }

func (m *model) takePermit(r *request, kind permit) {
	m.changes++
	r.permit, r.took = kind, m.tick()
	m.noteProgress(r)
}

func (r *request) pausedByGate() bool { return r.resuming() && r.cause != ownYield }

func (m *model) timeSlices() bool { return valueOr(m.limits.TimeSlices, m.policy == gate.Fair) }

func (m *model) run(r *request, kind permit) {
	inCall := r.resuming() || r.state == gate.StateYielded
	r.ranAt, r.turnBegan, r.slow = m.now, 0, false
	m.takePermit(r, kind)
	m.move(r, gate.StateRunning)
	if inCall {
		m.endCall(r, nil)
	}
}

// endCall returns from r's blocking call. An AwaitCharge that fails to resume gives its bytes back.
func (m *model) endCall(r *request, err error) {
	r.seen.Yielding, r.seen.Yield = false, kindOf(err)
	m.changes++
	if r.checking {
		r.checking, r.sliceBegan = false, m.now
	}
	bytes := r.grown
	r.grown = 0
	if err == nil {
		r.seen.Awaited = bytes
	} else if bytes > 0 {
		m.followUps = append(m.followUps, func() { m.refund(r, bytes) })
	}
}

func (m *model) yield(r *request, why cause) {
	if why == endOfTurn {
		r.outbound = m.bytes(r)
	}
	m.stepAside(r, why)
}

func (m *model) stepAside(r *request, why cause) {
	r.cause = why
	if r.running() {
		m.move(r, gate.StateYielded)
	}
}

func (m *model) askToResume(r *request) {
	switch {
	case r.stopped && m.remembered(r):
		m.endCall(r, gate.ErrResourceLimit)
	case r.state == over:
		m.endCall(r, nil)
	case !m.contended() && m.permitFree(r.Callback):
		m.run(r, shared)
	default:
		if r.cause != ownYield {
			m.joinLane(r)
		}
		r.paused, r.overdue, r.overdueAt = m.tick(), m.watch.futile >= 3, m.now+time.Second
		m.move(r, gate.StateResuming)
		m.dispatch()
	}
}

func (m *model) check(r *request) {
	r.sliceBegan = cmp.Or(r.sliceBegan, m.now)
	if m.now-r.sliceBegan < timeslice.Length {
		m.endCall(r, nil)
		return
	}
	r.checking = true
	if r.state == gate.StateYielded && !r.Callback && m.timeSlices() {
		m.reached["asked for a permit that it had lost"]++
		m.stepAside(r, preempted)
		m.askToResume(r)
		return
	}
	if r.running() && !r.Callback {
		m.noteProgress(r)
		r.turnBegan = cmp.Or(r.turnBegan, m.now)
		switch why := m.whyGiveWay(r); {
		case why == "":
		case !m.wary():
			m.reached[why]++
			m.stepAside(r, preempted)
			m.askToResume(r)
			return
		case r.permit == shared && m.outranked(r.Priority):
			m.reached["ran on beside a higher priority"]++
			m.takePermit(r, borrowed)
		}
	}
	if !m.timeSlices() && m.outranked(r.Priority) {
		m.reached["kept its permit without time slices"]++
	}
	m.endCall(r, nil)
}

func (m *model) whyGiveWay(r *request) string {
	turnOver := m.now-r.turnBegan >= turnLength
	owedBelow := func(p gate.Priority) bool { return p < r.Priority && m.owed(p) && m.wantsPermit(p) }
	switch {
	case r.permit == borrowed && (turnOver || m.holding(borrowed) > m.count(m.lends)):
		return "borrowed permit returned"
	case r.permit == spare && turnOver && (m.timeSlices() || r.cause != ownYield):
		return "spare permit returned"
	case r.permit != shared || !m.timeSlices():
	case m.outranked(r.Priority):
		return "gave way to a higher priority"
	case turnOver && m.takesTurns() && m.wantsPermit(r.Priority):
		return "gave way to an equal"
	case turnOver && slices.ContainsFunc(priorities, owedBelow):
		return "gave way to a minimum share"
	}
	return ""
}

func (m *model) noteProgress(r *request) {
	if r.silentFor(1) {
		m.judgeLoan()
	}
	r.looks = 0
	if r.permit == shared && !r.Callback {
		m.watch.futile = 0
	}
}

// judgeLoan follows a silent holder's progress. If that came within a turn of a loan, it was waiting for the borrower.
func (m *model) judgeLoan() {
	w := &m.watch
	if w.lentAt != 0 && !m.wary() {
		w.signs, w.waryUntil = w.signs+1, m.now+100*time.Millisecond
		if m.now-w.lentAt > turnLength {
			w.signs = 0
		}
	}
	w.lentAt = 0
}

func (m *model) look() {
	m.watch.nextLook = 0
	for _, r := range m.requests {
		r.looks++
	}
}

// silentFor reports whether r has held a permit for whole periods without progress. The first look ends only part of one.
func (r *request) silentFor(periods int) bool { return r.running() && !r.Callback && r.looks > periods }

func (r *request) stuck() bool { return r.silentFor(stuckLooks) }

func (m *model) lends(r *request) bool {
	return r.stuck() || r.silentFor(1) && (r.permit == shared || m.watch.signs > 0)
}

// rescue resumes one request outside the limit, if it may.
func (m *model) rescue() bool {
	if overdue := m.where(func(r *request) bool { return r.resuming() && r.overdue }); overdue != nil && m.holding(spare) == 0 {
		m.reached["spare permit"]++
		m.watch.futile++
		m.run(slices.MinFunc(overdue, bySeniority), spare)
		return true
	}
	paused := m.where(func(r *request) bool { return r.pausedByGate() && !r.Callback })
	if paused == nil || !m.timeSlices() {
		return false
	}
	m.watch.nextLook = cmp.Or(m.watch.nextLook, m.now+lookPeriod)
	if m.holding(borrowed) >= m.count(m.lends) {
		return false
	}
	borrower := slices.MaxFunc(paused, byPause)
	if m.any((*request).stuck) {
		borrower = slices.MinFunc(paused, byPause)
	}
	m.reached["borrowed permit"]++
	m.watch.lentAt = cmp.Or(m.watch.lentAt, m.now)
	m.run(borrower, borrowed)
	return true
}

func byPause(a, b *request) int { return cmp.Compare(a.paused, b.paused) }

func bySeniority(a, b *request) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.order, b.order))
}
