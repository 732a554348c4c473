package gate

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestFullQueueDisplacesFromTheLongestLane(t *testing.T) {
	for _, policy := range []Policy{RoundRobin, TokenBucket, Fair} {
		for cause, limits := range map[Cause]Limits{
			CausePoolQueue: {Pools: defaultPoolOf(Pool{MaxQueued: new(5)})},
			CauseNodeQueue: {MaxWaiters: 5},
		} {
			limits.Permits, limits.Workers.Unlimited = 1, true
			withRig(t, Config{Policy: policy, Limits: limits}, func(t *testing.T, r *rig) {
				r.run(Request{})
				flood := r.submitMany(5, Request{Group: "flood"})
				r.submit(Request{Group: "flood"}).requireRefused(ErrOverloaded, cause)
				for _, newest := range []*job{flood[4], flood[3]} {
					r.submit(Request{Group: "quiet"}).requireWaiting(CausePermits)
					assert.Equal(t, "flood", newest.requireRefused(ErrOverloaded, CauseDisplaced).Reason.Name)
				}
				r.submit(Request{Group: "quiet"}).requireRefused(ErrOverloaded, cause)
				r.submit(Request{Priority: High})
				flood[2].requireRefused(ErrOverloaded, CauseDisplaced)
			})
		}
	}
}

func TestStatisticsOfEachConfiguredGroup(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1, Groups: map[string]GroupLimits{"a": {Weight: 3}}}, func(t *testing.T, r *rig) {
		first := r.run(Request{Group: "a"})
		r.submit(Request{Group: "x"})
		r.submit(Request{Group: "y", Priority: Low})
		r.submit(Request{Group: "a", Pool: "unknown"})
		r.pass(time.Second)
		first.finish()
		r.pass(2 * time.Second)
		assert.Equal(t, []GroupStats{
			{Weight: 1, Waiting: 1, Running: 1, Granted: 1, BusyTime: 2 * time.Second, WaitTime: time.Second},
			{Name: "a", Weight: 3, Granted: 1, Refused: 1, BusyTime: time.Second},
		}, r.Stats().ByGroup)

		r.setLimits(Limits{Permits: 1, Groups: map[string]GroupLimits{"x": {}}})
		r.pass(time.Second)
		assert.Equal(t, GroupStats{Name: "x", Weight: 1, Running: 1, BusyTime: time.Second}, r.Stats().ByGroup[1], "a request that is under way moves")
	})
}

func TestSecondaryWorkIsChargedToItsWorkloadToo(t *testing.T) {
	workloads := Workloads{Collect: true, Enforce: true, SecondaryFraction: 0.5, Budgets: map[string]Budget{"w": {BusyTime: time.Second}}}
	for _, policy := range Policies() {
		withRig(t, Config{Policy: policy, Limits: Limits{Workloads: workloads}}, func(t *testing.T, r *rig) {
			j := r.run(Request{Workload: "w", Secondary: true})
			r.pass(time.Second)
			assert.Error(t, j.ctx.Err(), "under %s", policy)
			j.finish()
			r.submit(Request{Workload: "w", Secondary: true}).requireRefused(ErrResourceLimit, CauseBusyTime)
			for _, w := range r.Stats().Workloads[1:] {
				assert.Equal(t, time.Second, w.Total.BusyTime, w.Name)
			}
		})
	}
}

func TestRemovedPoolsAreFreed(t *testing.T) {
	underEveryPolicy(t, Limits{Pools: map[string]Pool{"kept": {}}}, func(t *testing.T, r *rig) {
		j := r.run(Request{Pool: "kept"})
		j.charge(mib)
		always := len(r.pools.all) - 1
		for i := range 100 {
			r.setLimits(Limits{Pools: map[string]Pool{fmt.Sprint(i): {}}})
		}
		assert.Len(t, r.pools.all, always+2)
		j.finish()
		r.pass(time.Minute)
		assert.False(t, r.pool("kept").Configured, "its bytes are still counted")
		j.refund(mib)
		assert.Len(t, r.pools.all, always+1)
		assert.Len(t, r.pools.byName, always+1)
	})
}
