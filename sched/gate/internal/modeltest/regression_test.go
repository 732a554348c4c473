package modeltest

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

func acquire(t *testing.T, g *gate.Gate, req gate.Request) gate.Ticket {
	t.Helper()
	ticket, err := g.Acquire(t.Context(), req)
	require.NoError(t, err)
	return ticket
}

// submit returns the outcome of a task that does nothing.
func submit(t *testing.T, g *gate.Gate, req gate.Request) <-chan error {
	outcome := make(chan error, 1)
	g.Submit(t.Context(), req, func(context.Context, gate.Ticket) error { return nil }, func(_ context.Context, err error) { outcome <- err })
	return outcome
}

func withDefaultPool(permits int, pool gate.Pool) gate.Limits {
	return gate.Limits{Permits: permits, Pools: map[string]gate.Pool{gate.DefaultPool: pool}}
}

func TestWaiterPastALoweredTimeoutNeverStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.FCFS, gate.Limits{Permits: 1})
		defer acquire(t, g, gate.Request{}).Release()
		outcome := submit(t, g, gate.Request{})
		time.Sleep(2 * time.Second)
		require.NoError(t, g.SetLimits(withDefaultPool(2, gate.Pool{QueueTimeout: new(time.Second)})))
		assert.ErrorIs(t, <-outcome, gate.ErrQueueTimeout)
	})
}

func TestWaiterRejectedByNewLimitsIsCountedOnce(t *testing.T) {
	g := newGate(t, gate.FCFS, gate.Limits{Permits: 1})
	defer acquire(t, g, gate.Request{}).Release()
	outcome := submit(t, g, gate.Request{})
	require.NoError(t, g.SetLimits(withDefaultPool(1, gate.Pool{MaxRunning: new(0)})))
	require.ErrorIs(t, <-outcome, gate.ErrRejected)
	pool := g.Stats().Pools[0]
	assert.EqualValues(t, 1, pool.Removed)
	assert.Zero(t, pool.Rejected)
}

func TestYieldReportsAShedThatItBringsAbout(t *testing.T) {
	g := newGate(t, gate.FCFS, gate.Limits{Permits: 1, Pools: map[string]gate.Pool{"a": {MaxRunning: new(1)}}})
	stream := acquire(t, g, gate.Request{Pool: "a", Priority: gate.Low})
	stream.Stall(func(error) {})
	outcome := submit(t, g, gate.Request{Pool: "a", Priority: gate.High})
	assert.ErrorIs(t, stream.Yield(t.Context(), nil), gate.ErrResourceLimit)
	stream.Release()
	assert.NoError(t, <-outcome)
}

func TestBudgetSpentByAskingToResumeLeavesNobodyBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t, gate.Fair, gate.Limits{
			Permits: 1, Groups: map[string]gate.GroupLimits{"x": {}},
			Workloads: gate.Workloads{Collect: true, Enforce: true, Budgets: map[string]gate.Budget{"w": {BusyTime: time.Millisecond}}},
		})
		stream := acquire(t, g, gate.Request{Group: "x", Workload: "w"})
		subtask := func(context.Context, int) error { time.Sleep(10 * time.Millisecond); return nil }
		go func() { assert.NoError(t, stream.FanOut(t.Context(), 1, subtask)) }()
		synctest.Wait()
		err := stream.YieldTurn(t.Context(), func() error {
			t.Cleanup(acquire(t, g, gate.Request{}).Release)
			time.Sleep(5 * time.Millisecond)
			return nil
		})
		require.ErrorIs(t, err, gate.ErrResourceLimit)
		time.Sleep(time.Second)
		stream.Release()
		assert.Equal(t, 10*time.Millisecond, g.Stats().ByGroup[1].BusyTime)
	})
}
