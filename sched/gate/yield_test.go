package gate

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// yield gives up the job's permit until resume is called. The channel gets Yield's error.
func (j *job) yield() (resume func(), resumed <-chan error) {
	ready := make(chan struct{})
	resumed = inBackground(func() error { return j.ticket.Yield(j.ctx, func() error { <-ready; return nil }) })
	return func() { close(ready); synctest.Wait() }, resumed
}

func TestSingleStepYieldLetsInOnlyAHigherPriority(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		stream, equal := r.run(Request{}), r.submit(Request{})
		step := func() error { return stream.ticket.Yield(stream.ctx, nil) }
		require.NoError(t, requireReturned(t, inBackground(step)))

		high := r.submit(Request{Priority: High})
		resumed := inBackground(step)
		high.requireRunning()
		requireBlocked(t, resumed)
		high.finish()
		require.NoError(t, requireReturned(t, resumed))
		equal.requireWaiting(CausePermits)
	})
}

func TestYieldGivesUpThePermitAndOnlyThat(t *testing.T) {
	failed := errors.New("failed")
	underEveryPolicy(t, Limits{Pools: defaultPoolOf(Pool{MaxRunning: new(1)})}, func(t *testing.T, r *rig) {
		stream, waiter := r.run(Request{MemoryEstimate: mib}), r.submit(Request{Priority: High})
		require.ErrorIs(t, stream.ticket.Yield(stream.ctx, func() error {
			assert.Zero(t, r.Stats().Permits.Inbound)
			assert.Equal(t, Usage{1, 1, mib, 0, mib}, r.pool(DefaultPool).Local)
			waiter.requireWaiting(CausePoolRunning)
			return failed
		}), failed)
		assert.Equal(t, 1, r.Stats().Permits.Inbound)
	})
}

func TestOldestRequestResumesFirst(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		older := r.run(Request{})
		resumeOlder, olderResumed := older.yield()
		resumeNewer, newerResumed := r.run(Request{}).yield()
		holder, waiter := r.run(Request{}), r.submit(Request{})
		resumeNewer()
		resumeOlder()
		holder.finish()
		require.NoError(t, requireReturned(t, olderResumed))
		requireBlocked(t, newerResumed)
		older.finish()
		require.NoError(t, requireReturned(t, newerResumed))
		waiter.requireWaiting(CausePermits)
	})
}

func TestWhatEndsWaitersPassesAResumerBy(t *testing.T) {
	limits := Limits{Permits: 1, MaxWaiters: 1, Memory: mib, Pools: defaultPoolOf(Pool{QueueTimeout: new(time.Millisecond)})}
	underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
		stream := r.run(Request{Priority: Low})
		resume, resumed := stream.yield()
		holder := r.run(Request{})
		resume()
		r.submit(Request{Priority: High, MemoryEstimate: mib}).requireWaiting(CauseNodeMemory)
		holder.finish()
		require.NoError(t, requireReturned(t, resumed), "behind a fence")

		r.pass(time.Millisecond)
		resume, resumed = stream.yield()
		holder = r.run(Request{})
		resume()
		r.pass(500 * time.Millisecond)
		require.NoError(t, r.SetEpoch(2))
		r.Close()
		requireBlocked(t, resumed)
		holder.finish()
		require.NoError(t, requireReturned(t, resumed))
	})
}

func TestResumerThatEndsHoldsNoPermit(t *testing.T) {
	for want, end := range map[error]func(*job){
		context.Canceled: (*job).cancel,
		errReleased:      func(j *job) { j.ticket.Release() },
	} {
		withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
			stream := r.run(Request{})
			resume, resumed := stream.yield()
			holder := r.run(Request{})
			resume()
			end(stream)
			require.ErrorIs(t, requireReturned(t, resumed), want)
			holder.finish()
			r.pass(time.Minute)
			assert.Equal(t, PermitStats{Limit: 1, CallbackReserve: 2}, r.Stats().Permits)
		})
	}
}

func TestOneSparePermitServesThoseThatHaveWaitedASecond(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		first := r.run(Request{Priority: Low})
		resumeFirst, firstResumed := first.yield()
		second := r.run(Request{Priority: Low})
		resumeSecond, secondResumed := second.yield()
		r.submitMany(2, Request{Priority: High})
		resumeFirst()
		r.pass(time.Millisecond)
		resumeSecond()
		r.pass(999*time.Millisecond - 1)
		requireBlocked(t, firstResumed)

		r.pass(1)
		require.NoError(t, requireReturned(t, firstResumed))
		r.pass(time.Second)
		assert.Equal(t, PermitStats{Limit: 1, CallbackReserve: 2, Inbound: 1, Spare: 1, Resuming: 1}, r.Stats().Permits)
		first.finish()
		require.NoError(t, requireReturned(t, secondResumed))

		resumeSecond, secondResumed = second.yield()
		resumeSecond()
		r.pass(time.Second - 1)
		requireBlocked(t, secondResumed)
		r.pass(1)
		require.NoError(t, requireReturned(t, secondResumed), "a rescue is for one turn")

		resumeSecond, secondResumed = second.yield()
		resumeSecond()
		require.NoError(t, requireReturned(t, secondResumed), "the holder has not moved in three rescues, so it may be waiting for this one")
	})
}
