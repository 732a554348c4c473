package gate

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (j *job) grow(bytes int64) <-chan error {
	return inBackground(func() error {
		_, err := j.ticket.AwaitCharge(j.ctx, bytes, bytes)
		return err
	})
}

func TestGrowthWaitsWithoutAPermitAndAheadOfArrivals(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 2, Memory: 80 * mib}, func(t *testing.T, r *rig) {
		holder, grower := r.run(Request{MemoryEstimate: 40 * mib}), r.run(Request{Label: "grower"})
		requireRefusal(t, grower.ticket.Charge(40*mib), ErrResourceLimit, CauseNodeMemory)
		grown := grower.grow(40 * mib)
		requireBlocked(t, grown)
		assert.Equal(t, 1, r.Stats().Permits.Inbound)
		assert.Equal(t, StateGrowing, r.Requests()[1].State)
		assert.Equal(t, CauseNodeMemory, r.Requests()[1].Reason.Cause)

		small := r.submit(Request{})
		small.requireWaiting(CauseFence)
		r.run(Request{Priority: High}).finish()
		holder.finish()
		require.NoError(t, requireReturned(t, grown))
		small.requireRunning()
		assert.Equal(t, 40*mib, r.Stats().Memory.ActualBytes)
	})
}

func TestGrowthTakesTheLeastRatherThanWaitForTheMost(t *testing.T) {
	withLimits(t, Limits{Memory: 8 * mib}, func(t *testing.T, r *rig) {
		r.run(Request{MemoryEstimate: 4 * mib})
		j := r.run(Request{MemoryEstimate: 3 * mib})
		for _, want := range []int64{2 * mib, mib} {
			charged, err := j.ticket.AwaitCharge(j.ctx, mib, 2*mib)
			require.NoError(t, err)
			assert.Equal(t, want, charged)
		}
		_, err := j.ticket.AwaitCharge(j.ctx, 2, 1)
		require.ErrorContains(t, err, "2 to 1 bytes")
	})
}

func TestWhatEndsAWaitForMemory(t *testing.T) {
	const timeout = 5 * time.Second
	for want, end := range map[error]func(*rig, *job){
		ErrResourceLimit: func(r *rig, _ *job) { r.pass(1) },
		context.Canceled: func(_ *rig, j *job) { j.cancel() },
		errReleased:      func(_ *rig, j *job) { j.ticket.Release() },
	} {
		withLimits(t, Limits{Memory: 8 * mib, Pools: defaultPoolOf(Pool{QueueTimeout: new(timeout)})}, func(t *testing.T, r *rig) {
			r.run(Request{MemoryEstimate: 4 * mib})
			j := r.run(Request{})
			grown := j.grow(4 * mib)
			r.pass(timeout - 1)
			requireBlocked(t, grown)
			end(r, j)
			require.ErrorIs(t, requireReturned(t, grown), want)
			assert.Zero(t, r.Stats().Memory.ActualBytes)
			r.run(Request{})
		})
	}
}

func TestWhenAllAreStuckTheYoungestOfTheLowestFails(t *testing.T) {
	withLimits(t, Limits{Memory: 80 * mib}, func(t *testing.T, r *rig) {
		olderLow, youngerLow, normal := r.run(Request{Priority: Low}), r.run(Request{Priority: Low}), r.run(Request{})
		for _, j := range []*job{olderLow, youngerLow, normal} {
			j.charge(20 * mib)
		}
		olderGrown, youngerGrown := olderLow.grow(15*mib), youngerLow.grow(15*mib)
		requireBlocked(t, youngerGrown)
		normalGrown := normal.grow(15 * mib)
		requireRefusal(t, requireReturned(t, youngerGrown), ErrResourceLimit, CauseMemoryDeadlock)
		requireBlocked(t, normalGrown)

		youngerLow.finish()
		youngerLow.refund(20 * mib)
		require.NoError(t, requireReturned(t, normalGrown))
		requireBlocked(t, olderGrown)
		normal.finish()
		normal.refund(35 * mib)
		require.NoError(t, requireReturned(t, olderGrown))
	})
}

func TestEndlessSmallHolderDoesNotHideADeadlock(t *testing.T) {
	withLimits(t, Limits{Memory: 80 * mib}, func(t *testing.T, r *rig) {
		r.run(Request{MemoryEstimate: 2 * mib})
		older, younger := r.run(Request{}), r.run(Request{})
		older.charge(34 * mib)
		younger.charge(34 * mib)
		olderGrown, youngerGrown := older.grow(mib), younger.grow(mib)
		r.pass(growthPause)
		requireRefusal(t, requireReturned(t, youngerGrown), ErrResourceLimit, CauseMemoryDeadlock)
		younger.refund(34 * mib)
		require.NoError(t, requireReturned(t, olderGrown))
	})
}

func TestRoomIsKeptForAnOlderRequestOnlyWhileItGrows(t *testing.T) {
	withLimits(t, Limits{Memory: 80 * mib}, func(t *testing.T, r *rig) {
		older, younger := r.run(Request{}), r.run(Request{})
		older.charge(mib)
		require.NoError(t, requireReturned(t, younger.grow(30*mib)))
		grown := younger.grow(10 * mib)
		assert.Equal(t, CauseHeadroom, r.Requests()[1].Reason.Cause)
		require.NoError(t, requireReturned(t, r.run(Request{}).grow(mib/2)), "small requests pass")
		r.pass(growthPause / 2)
		older.charge(mib)
		r.pass(growthPause - 1)
		requireBlocked(t, grown)
		r.pass(growthInterval)
		require.NoError(t, requireReturned(t, grown))
	})
}

func TestCallbackNeverWaitsForMemory(t *testing.T) {
	withLimits(t, Limits{Memory: 8 * mib}, func(t *testing.T, r *rig) {
		r.run(Request{MemoryEstimate: 4 * mib})
		child := r.submitIn(r.run(Request{}).ctx, Request{})
		requireRefusal(t, requireReturned(t, child.grow(4*mib)), ErrResourceLimit, CauseNodeMemory)
	})
}

func TestEightWaitsForHeadroomKeepNewRequestsOut(t *testing.T) {
	withLimits(t, Limits{Permits: 16, Memory: 1024 * mib}, func(t *testing.T, r *rig) {
		leader := r.run(Request{})
		require.NoError(t, leader.ticket.Charge(100*mib))
		for range 8 {
			requireBlocked(t, r.run(Request{}).grow(500*mib))
		}
		r.submit(Request{}).requireWaiting(CauseFence)
		r.run(Request{Priority: High})
	})
}
