package gate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/internal/timeslice"
)

func hostOf(j *job) *ticketContext { return timeslice.From(j.ctx).Holder.(*ticketContext) }

func TestOnlyAnIdleGateHasRoomForAHelper(t *testing.T) {
	withLimits(t, Limits{Permits: 4, Memory: 4 * mib}, func(t *testing.T, r *rig) {
		host := hostOf(r.run(Request{}))
		assert.False(t, host.HasRoomForHelper(1))
		assert.True(t, host.HasRoomForHelper(2))

		r.run(Request{MemoryEstimate: 3 * mib})
		assert.False(t, host.HasRoomForHelper(3))
		assert.True(t, host.HasRoomForHelper(4))

		third := r.run(Request{})
		assert.False(t, host.HasRoomForHelper(64), "the permits are the limit")
		third.finish()

		r.submit(Request{MemoryEstimate: 3 * mib}).requireWaiting(CauseNodeMemory)
		assert.False(t, host.HasRoomForHelper(64), "another request waits")
	})
}

func TestAHelperIsBusyTime(t *testing.T) {
	withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{BusyTime: time.Hour})}, func(t *testing.T, r *rig) {
		j := r.run(Request{})
		for _, helping := range []bool{true, false, true} {
			hostOf(j).SetHelping(helping)
			r.pass(10 * time.Millisecond)
		}
		j.finish()
		r.pass(time.Second)
		assert.Equal(t, 50*time.Millisecond, r.workload(DefaultWorkload).Total.BusyTime)
	})
}
