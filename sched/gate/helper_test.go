package gate

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/timeslice"
)

func hostOf(j *job) *ticketContext { return timeslice.From(j.ctx).Holder.(*ticketContext) }

func TestOnlyAnIdleGateHasRoomForAHelper(t *testing.T) {
	withLimits(t, Limits{Permits: 4, Memory: 5 * mib}, func(t *testing.T, r *rig) {
		host := hostOf(r.run(Request{MemoryEstimate: mib}))
		assert.True(t, host.HasRoomForHelper(2, mib))
		assert.False(t, host.HasRoomForHelper(2, mib+1))
		assert.False(t, host.HasRoomForHelper(1, 0))

		r.run(Request{MemoryEstimate: 3 * mib})
		assert.False(t, host.HasRoomForHelper(4, mib*3/4), "it could grow by that, but not by twice that")
		assert.False(t, host.HasRoomForHelper(3, 0))
		assert.True(t, host.HasRoomForHelper(4, 0))

		third := r.run(Request{})
		assert.False(t, host.HasRoomForHelper(64, 0), "the permits are the limit")
		third.finish()

		r.submit(Request{MemoryEstimate: 3 * mib}).requireWaiting(CauseNodeMemory)
		assert.False(t, host.HasRoomForHelper(64, 0), "another request waits")
	})
}

func TestOnlyWhatIsLeftOfAnEstimateIsReserved(t *testing.T) {
	withLimits(t, Limits{Memory: 8 * mib}, func(t *testing.T, r *rig) {
		j := r.run(Request{MemoryEstimate: 2 * mib})
		assert.NoError(t, j.ticket.Charge(mib))
		assert.True(t, hostOf(j).HasReserved(mib))
		assert.False(t, hostOf(j).HasReserved(mib+1))
		j.ticket.Refund(mib)
	})
}

func TestThePermitIsGivenUpOnlyWhileARequestAndItsHelperBothWait(t *testing.T) {
	withLimits(t, Limits{Permits: 2, Memory: 8 * mib}, func(t *testing.T, r *rig) {
		j, hog := r.run(Request{MemoryEstimate: mib}), r.run(Request{MemoryEstimate: 5 * mib})
		holds := func() bool {
			synctest.Wait()
			return r.Stats().Permits.Inbound == 2
		}
		yield := func() (end func()) {
			ended := make(chan struct{})
			go func() { assert.NoError(t, j.ticket.Yield(j.ctx, func() error { <-ended; return nil })) }()
			return func() { close(ended) }
		}
		hostOf(j).SetHelped(true)
		endFirst := yield()
		assert.True(t, holds())
		endSecond := yield()
		assert.False(t, holds())
		endFirst()
		assert.True(t, holds())
		hostOf(j).SetHelped(false)
		assert.False(t, holds(), "the one that is left waits")
		endSecond()
		assert.True(t, holds())

		hostOf(j).SetHelped(true)
		go func() {
			_, err := j.ticket.AwaitCharge(j.ctx, 4*mib, 4*mib)
			assert.NoError(t, err)
		}()
		assert.True(t, holds(), "only one waits, for memory")
		end := yield()
		assert.False(t, holds())
		hog.finish()
		assert.Equal(t, 1, r.Stats().Permits.Inbound)
		end()
		synctest.Wait()
	})
}

func TestAHelperIsBusyTimeWhileBothCompute(t *testing.T) {
	withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{BusyTime: time.Hour})}, func(t *testing.T, r *rig) {
		j := r.run(Request{})
		hostOf(j).SetHelped(true)
		r.pass(time.Millisecond)
		assert.NoError(t, j.ticket.Yield(j.ctx, func() error { time.Sleep(10 * time.Millisecond); return nil }))
		r.pass(100 * time.Millisecond)
		hostOf(j).SetHelped(false)
		r.pass(time.Second)
		j.finish()
		assert.Equal(t, 1212*time.Millisecond, r.workload(DefaultWorkload).Total.BusyTime)
	})
}

func TestARequestThatEncodesIsStuckOnlyOnceItNeitherSendsNorComputes(t *testing.T) {
	for name, set := range map[string]func(*ticketContext, bool){"sending": (*ticketContext).SetSending, "helped": (*ticketContext).SetHelped} {
		t.Run(name, func(t *testing.T) {
			withLimits(t, Limits{Memory: 80 * mib}, func(t *testing.T, r *rig) {
				older, younger := r.run(Request{}), r.run(Request{})
				older.charge(34 * mib)
				younger.charge(34 * mib)
				hostOf(younger).SetSending(false)
				require.NoError(t, younger.ticket.YieldTurn(younger.ctx, nil))
				set(hostOf(younger), true)
				olderGrown, youngerGrown := older.grow(3*mib), younger.grow(3*mib)
				r.pass(2 * growthPause)
				requireBlocked(t, youngerGrown)
				set(hostOf(younger), false)
				requireRefusal(t, requireReturned(t, youngerGrown), ErrResourceLimit, CauseMemoryDeadlock)
				younger.refund(34 * mib)
				require.NoError(t, requireReturned(t, olderGrown))
			})
		})
	}
}
