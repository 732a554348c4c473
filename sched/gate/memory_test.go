package gate

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// underEachMemoryLimit gives the default pool 8 MiB, as the node's limit and then as its own.
func underEachMemoryLimit(t *testing.T, test func(t *testing.T, r *rig, full Cause)) {
	for full, limits := range map[Cause]Limits{
		CauseNodeMemory: {Memory: 8 * mib},
		CausePoolMemory: {Pools: defaultPoolOf(Pool{MaxMemory: new(8 * mib)})},
	} {
		t.Run(string(full), func(t *testing.T) {
			underEveryPolicy(t, limits, func(t *testing.T, r *rig) { test(t, r, full) })
		})
	}
}

func TestMemoryInUseIsTheLargerFigureOfEachRequest(t *testing.T) {
	withLimits(t, Limits{Memory: -1}, func(t *testing.T, r *rig) {
		r.run(Request{MemoryEstimate: 100 * mib}).charge(10 * mib)
		r.run(Request{MemoryEstimate: 10 * mib}).charge(100 * mib)
		assert.Equal(t, MemoryStats{LimitBytes: -1, EstimatedBytes: 110 * mib, ActualBytes: 110 * mib, InUseBytes: 200 * mib}, r.Stats().Memory)
		r.drain()
		assert.Equal(t, MemoryStats{LimitBytes: -1, ActualBytes: 110 * mib, InUseBytes: 110 * mib}, r.Stats().Memory)
	})
}

func TestEachPriorityFillsExactlyItsShare(t *testing.T) {
	underEachMemoryLimit(t, func(t *testing.T, r *rig, full Cause) {
		r.run(Request{MemoryEstimate: mib})
		for p, share := range map[Priority]int64{Low: 6 * mib, Normal: 7 * mib, High: 8 * mib} {
			over := r.submit(Request{Priority: p, MemoryEstimate: share - mib + 1})
			assert.Equal(t, share, over.requireWaiting(full).Limit)
			over.cancel()
			r.run(Request{Priority: p, MemoryEstimate: share - mib}).finish()

			growing := r.run(Request{Priority: p})
			growing.charge(share - mib)
			requireRefusal(t, growing.ticket.Charge(1), ErrResourceLimit, full)
			growing.refund(share - mib)
			growing.finish()
		}
		assert.EqualValues(t, 3, r.Stats().Outgrown)
	})
}

func TestOnlyUserMayTakeTheWholeLimit(t *testing.T) {
	underEachMemoryLimit(t, func(t *testing.T, r *rig, full Cause) {
		r.run(Request{Priority: Low, MemoryEstimate: 8 * mib}).finish()
		growing := r.run(Request{Priority: Low})
		growing.charge(8 * mib)
		assert.Equal(t, 8*mib, requireRefusal(t, growing.ticket.Charge(1), ErrResourceLimit, full).Reason.Limit)
	})
}

func TestGrowthWithinTheEstimateAlwaysSucceeds(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		j := r.run(Request{MemoryEstimate: 4 * mib})
		r.setLimits(Limits{Memory: mib, Pools: defaultPoolOf(Pool{MaxRequestMemory: mib})})
		j.charge(4 * mib)
		requireRefusal(t, j.ticket.Charge(1), ErrResourceLimit, CauseRequestMemory)
	})
}

func TestRequestMaximumIsEnforcedWhileRunning(t *testing.T) {
	withLimits(t, Limits{Pools: defaultPoolOf(Pool{MaxRequestMemory: mib})}, func(t *testing.T, r *rig) {
		j := r.run(Request{})
		j.charge(mib)
		want := Reason{Cause: CauseRequestMemory, Name: DefaultPool, Used: mib, Wanted: 1, Limit: mib}
		assert.Equal(t, want, requireRefusal(t, j.ticket.Charge(1), ErrResourceLimit, CauseRequestMemory).Reason)
	})
}

func TestAbsurdAmountsCorruptNoCount(t *testing.T) {
	withLimits(t, Limits{Memory: -1}, func(t *testing.T, r *rig) {
		r.submit(Request{MemoryEstimate: math.MaxInt64}).cancel()
		r.drain()
		other, j := r.run(Request{}), r.run(Request{Priority: High})
		other.charge(7)
		j.charge(10)
		require.Error(t, j.ticket.Charge(-1))
		require.ErrorIs(t, j.ticket.Charge(math.MaxInt64), ErrResourceLimit)
		j.refund(-5)
		assert.EqualValues(t, 17, r.Stats().Memory.ActualBytes)
		j.refund(math.MaxInt64)
		assert.EqualValues(t, 7, r.Stats().Memory.ActualBytes)
	})
}

func TestLargeLowWaiterStopsNeitherHighNorAnotherPool(t *testing.T) {
	underEveryPolicy(t, Limits{Pools: map[string]Pool{"p": {MaxMemory: new(8 * mib)}}}, func(_ *testing.T, r *rig) {
		holder := r.run(Request{Pool: "p", MemoryEstimate: 4 * mib})
		large := r.submit(Request{Pool: "p", Priority: Low, MemoryEstimate: 4 * mib})
		large.requireWaiting(CausePoolMemory)
		r.run(Request{Pool: "p", Priority: High})
		r.run(Request{Priority: Low})
		holder.finish()
		large.requireRunning()
	})
}

func TestSmallRequestsCannotStarveALargeOne(t *testing.T) {
	for _, priority := range []Priority{High, Normal} {
		t.Run(priority.String(), func(t *testing.T) {
			underEachMemoryLimit(t, func(_ *testing.T, r *rig, full Cause) {
				running := r.submitMany(3, Request{MemoryEstimate: mib})
				large := r.submit(Request{Priority: priority, MemoryEstimate: 8 * mib, Label: "large"})
				for i, j := range running {
					large.requireWaiting(full)
					r.submit(Request{Group: fmt.Sprint(i)}).requireWaiting(CauseFence)
					j.finish()
				}
				large.requireRunning()
			})
		})
	}
}

func TestCancellingAFenceHolderStartsThoseBehindIt(t *testing.T) {
	underEachMemoryLimit(t, func(_ *testing.T, r *rig, _ Cause) {
		r.run(Request{})
		large := r.submit(Request{Priority: High, MemoryEstimate: 8 * mib})
		small := r.submitMany(3, Request{})
		small[2].requireWaiting(CauseFence)
		large.cancel()
		for _, j := range small {
			j.requireRunning()
		}
	})
}

func TestHigherPriorityTakesTheFence(t *testing.T) {
	underEachMemoryLimit(t, func(t *testing.T, r *rig, _ Cause) {
		r.run(Request{})
		r.submit(Request{Priority: Low, MemoryEstimate: 8 * mib, Label: "low"})
		r.submit(Request{Priority: High, MemoryEstimate: 8 * mib, Label: "high"})
		r.submit(Request{Label: "normal"}).requireWaiting(CauseFence)
		assert.Equal(t, []string{"high", "normal", "low"}, r.drain())
	})
}

func TestHolderStoppedByItsPoolLosesTheNodesFence(t *testing.T) {
	underEveryPolicy(t, Limits{Memory: 8 * mib, Pools: map[string]Pool{"p": {MaxRunning: new(1)}}}, func(_ *testing.T, r *rig) {
		r.run(Request{})
		r.submit(Request{Pool: "p", MemoryEstimate: 8 * mib})
		small := r.submit(Request{})
		small.requireWaiting(CauseFence)
		r.run(Request{Pool: "p", Priority: High})
		small.requireRunning()
	})
}

// stall marks the job as stalled, and returns where the cause of its being shed arrives.
func (j *job) stall() <-chan error {
	shed := make(chan error, 2)
	j.ticket.Stall(func(cause error) { shed <- cause })
	j.rig.pass(0)
	return shed
}

// sending returns a job that has finished, with bytes still charged.
func (r *rig) sending(p Priority, bytes int64) *job {
	j := r.run(Request{Priority: p})
	j.charge(bytes)
	j.finish()
	return j
}

func TestHeadKeptOutByStalledBytesAloneHoldsNoFence(t *testing.T) {
	underEachMemoryLimit(t, func(t *testing.T, r *rig, full Cause) {
		response := r.sending(Normal, 4*mib)
		large := r.submit(Request{MemoryEstimate: 4 * mib, Group: "large", Label: "large"})
		small := r.submit(Request{})
		small.requireWaiting(CauseFence)
		shed := response.stall()
		small.requireRunning()
		large.requireWaiting(full)
		assert.Empty(t, shed, "an equal priority is not shed")
		assert.Equal(t, 4*mib, r.Stats().Memory.StalledBytes)

		response.ticket.Unstall()
		r.submit(Request{}).requireWaiting(CauseFence)
	})
}

func TestSheddingTakesTheLongestStalledOneAtATime(t *testing.T) {
	underEachMemoryLimit(t, func(t *testing.T, r *rig, full Cause) {
		responses := []*job{r.sending(Low, 2*mib), r.sending(Low, 2*mib), r.sending(Normal, 2*mib)}
		first, second, spared := responses[2].stall(), responses[0].stall(), responses[1].stall()
		high := r.submit(Request{Priority: High, MemoryEstimate: 6 * mib})
		requireRefusal(t, requireReturned(t, first), ErrResourceLimit, CauseShed)
		requireBlocked(t, second)

		responses[2].refund(2 * mib)
		requireRefusal(t, requireReturned(t, second), ErrResourceLimit, CauseShed)
		high.requireWaiting(full)
		responses[0].refund(2 * mib)
		high.requireRunning()
		requireBlocked(t, spared)
		assert.EqualValues(t, 2, r.Stats().Shed)
	})
}

func TestVictimThatHangsOnDoesNotEndShedding(t *testing.T) {
	withLimits(t, Limits{Memory: 8 * mib}, func(t *testing.T, r *rig) {
		first, second := r.sending(Low, 3*mib).stall(), r.sending(Low, 3*mib).stall()
		r.submit(Request{Priority: High, MemoryEstimate: 3 * mib})
		requireBlocked(t, second)
		r.pass(shedGrace)
		require.ErrorIs(t, requireReturned(t, second), ErrResourceLimit)
		r.pass(10 * shedGrace)
		assert.Len(t, first, 1)
	})
}

func TestOnlyAHeadWithAPermitShedsAndOnlyAHolderOfItsSlot(t *testing.T) {
	limits := Limits{Permits: 1, Pools: map[string]Pool{DefaultPool: {MaxRunning: new(1)}, "other": {}}}
	underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
		slotless := r.sending(Low, mib).stall()
		stream := r.run(Request{Priority: Low})
		shed := stream.stall()
		blocker := r.submit(Request{Pool: "other"})
		paused := inBackground(func() error { return stream.ticket.Yield(t.Context(), func() error { return <-shed }) })
		high := r.submit(Request{Priority: High})
		assert.Zero(t, r.Stats().Shed)

		blocker.finish()
		requireRefusal(t, requireReturned(t, paused), ErrResourceLimit, CauseShed)
		stream.finish()
		high.requireRunning()
		requireBlocked(t, slotless)
	})
}

func TestTenThousandStalledLowStreamsLeaveRoomForHigh(t *testing.T) {
	// The memory is the default, whatever GOMEMLIMIT is.
	withLimits(t, Limits{Memory: 4 << 30}, func(t *testing.T, r *rig) {
		ctx := t.Context()
		const fitting = 1536
		for i := range 10_000 {
			req := Request{Priority: Low, Group: fmt.Sprint(i), MinMemory: 2 * mib}
			if i >= fitting {
				r.Submit(ctx, req, doNothing, func(_ context.Context, err error) { assert.Error(t, err) })
				continue
			}
			stream, err := r.Acquire(ctx, req)
			require.NoError(t, err)
			require.NoError(t, stream.Charge(2*mib))
			stream.update((*Gate).stepAside)
			stream.Stall(func(error) {})
			defer stream.Refund(2 * mib)
			defer stream.Release()
		}
		defer r.Close() // first, or the waiters would run as the streams end
		s := r.Stats()
		assert.EqualValues(t, 10_000-fitting-200, s.Overloaded)
		assert.Zero(t, s.Permits.Inbound)
		assert.EqualValues(t, int64(3<<30), s.Memory.StalledBytes)
		r.run(Request{Priority: High})
		assert.Zero(t, r.Stats().Shed)
	})
}
