package gate

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPolicyNames(t *testing.T) {
	for name, want := range map[Policy]Policy{"": FCFS, "TokenBucket": TokenBucket, "ROUND_ROBIN": RoundRobin} {
		g, err := New(Config{Policy: name})
		require.NoError(t, err)
		assert.Equal(t, want, g.Stats().Policy)
	}
	_, err := New(Config{Policy: "lifo"})
	require.ErrorContains(t, err, `unknown policy "lifo"; use one of fcfs, bounded_fcfs`)
}

func TestWorkerLimitArithmetic(t *testing.T) {
	for _, c := range []struct {
		cores   int
		workers Workers
		want    workerLimits
	}{
		{16, Workers{}, workerLimits{32, 9, 14, 6}},
		{1, Workers{}, workerLimits{2, 1, 1, 1}},
		{4, Workers{Count: 100}, workerLimits{100, 30, 45, 4}},
		{16, Workers{SoftPercent: -1, HardPercent: 101}, workerLimits{32, 9, 14, 6}},
		{16, Workers{SoftPercent: 25, HardPercent: 10, RequestPercent: 100}, workerLimits{32, 8, 8, 8}},
	} {
		got, err := Limits{Workers: c.workers}.resolve(&Config{Policy: BoundedFCFS}, boundedFCFS{}, c.cores)
		require.NoError(t, err)
		got.derive(c.cores)
		assert.Equal(t, c.want, got.workers, "%d cores, %+v", c.cores, c.workers)
	}
}

// limitedWork is the kinds of request that the worker limits apply to.
var limitedWork = []struct {
	policy     Policy
	req        Request
	maxWaiting int
}{
	{BoundedFCFS, Request{Parts: 100}, 10},
	{TokenBucket, Request{Parts: 100}, 10},
	{BinaryWorkload, Request{Parts: 100, Secondary: true}, 20},
}

func TestGroupAtItsHardLimitWaitsAndThenRefuses(t *testing.T) {
	for _, c := range limitedWork {
		t.Run(string(c.policy), func(t *testing.T) {
			withRig(t, Config{Policy: c.policy}, func(t *testing.T, r *rig) {
				wide := r.submitMany(3, c.req)
				for i, width := range []int{6, 6, 2} {
					assert.Equal(t, width, wide[i].ticket.Width())
				}
				waiters := r.submitMany(c.maxWaiting, c.req)
				assert.Equal(t, Reason{Cause: CauseGroupLimit, Used: 14, Limit: 14}, waiters[0].requireWaiting(CauseGroupLimit))
				r.submit(c.req).requireRefused(ErrOverloaded, CauseGroupQueue)

				r.run(Request{Group: "other", Parts: 100})
				r.run(Request{Priority: High, Parts: 100})
				wide[2].finish()
				assert.Equal(t, 2, waiters[0].ticket.Width())
				waiters[1].requireWaiting(CauseGroupLimit)
			})
		})
	}
}

func TestGroupBelowItsHardLimitQueuesOn(t *testing.T) {
	for _, c := range limitedWork {
		withRig(t, Config{Policy: c.policy, Limits: Limits{Permits: 1, Workers: Workers{Count: 32}}}, func(t *testing.T, r *rig) {
			r.submitMany(31, c.req)
			assert.Len(t, r.drain(), 30, c.policy)
		})
	}
}

func TestWorkWithoutWorkerLimits(t *testing.T) {
	for _, config := range []Config{
		{Policy: FCFS},
		{Policy: BinaryWorkload},
		{Policy: Workload},
		{Policy: RoundRobin},
		{Policy: TokenBucket, Limits: Limits{Workers: Workers{Unlimited: true}}},
	} {
		withRig(t, config, func(t *testing.T, r *rig) {
			for range rigCores {
				assert.Equal(t, 32, r.run(Request{Parts: 100}).ticket.Width(), config.Policy)
			}
			r.submitMany(30, Request{})[29].requireWaiting(CausePermits)
		})
	}
}

// submitGroups submits a request for each label, in the group that its first letter names.
func (r *rig) submitGroups(labels string) {
	for label := range strings.FieldsSeq(labels) {
		r.submit(Request{Group: label[:1], Label: label})
	}
}

func TestOrderAmongIdleGroups(t *testing.T) {
	const arrivals = "a1 a2 a3 b1 b2 c1 a4"
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		want := arrivals
		if r.config.Policy == RoundRobin || r.config.Policy == Fair {
			want = "a1 b1 c1 a2 b2 a3 a4"
		}
		r.run(Request{})
		r.submitGroups(arrivals)
		assert.Equal(t, strings.Fields(want), r.drain())
	})
}

func TestRoundRobinMovesOnlyOnAGrantAndNewcomersJoinAtTheBack(t *testing.T) {
	withRig(t, Config{Policy: RoundRobin, Limits: Limits{Permits: 1}}, func(t *testing.T, r *rig) {
		holder := r.run(Request{})
		r.submitGroups("a1 a2 a3")
		cancelled := r.submit(Request{Group: "b"})
		r.submitGroups("b1 b2")
		holder.finish()
		r.submitGroups("c1")
		cancelled.cancel()
		assert.Equal(t, strings.Fields("b1 a2 c1 b2 a3"), r.drain())
	})
}

func TestGroupsPastTheSoftLimitGoLastAndByFewestReserved(t *testing.T) {
	for _, policy := range []Policy{BoundedFCFS, TokenBucket} {
		withRig(t, Config{Policy: policy, Limits: Limits{Permits: 7, Workers: Workers{Count: 32}}}, func(t *testing.T, r *rig) {
			for group, reserved := range map[string]int{"a": 12, "b": 9, "c": 8} {
				r.run(Request{Group: group, Parts: 6})
				r.run(Request{Group: group, Parts: reserved - 6})
			}
			r.run(Request{})
			r.submitGroups("a1 b1 c1 d1")
			for range 4 {
				for _, j := range r.jobs[6:] {
					if j.isRunning() {
						j.finish()
						break
					}
				}
			}
			assert.Equal(t, strings.Fields("c1 d1 b1 a1"), r.started[7:], policy)
		})
	}
}

func TestEarliestExpiryAnswersOnTime(t *testing.T) {
	for _, c := range []struct {
		policy        Policy
		secondary     bool
		timeout, want time.Duration
	}{
		{FCFS, false, time.Hour, time.Hour},
		{Workload, false, time.Hour, time.Hour},
		{RoundRobin, false, time.Hour, time.Hour},
		{BinaryWorkload, false, time.Hour, time.Hour},
		{BinaryWorkload, true, time.Hour, 40 * time.Second},
		{BoundedFCFS, false, time.Hour, 30 * time.Second},
		{TokenBucket, false, time.Hour, 30 * time.Second},
		{TokenBucket, false, time.Second, time.Second},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			pool := Pool{QueueTimeout: &c.timeout}
			limits := Limits{Permits: 1, Pools: map[string]Pool{DefaultPool: pool, SecondaryPool: pool}}
			withRig(t, Config{Policy: c.policy, Limits: limits}, func(t *testing.T, r *rig) {
				r.run(Request{Group: "holder"})
				ctx, cancel := context.WithTimeout(t.Context(), c.want-1)
				defer cancel()
				patient, hurried := r.submit(Request{Secondary: c.secondary}), r.submitIn(ctx, Request{Secondary: c.secondary})
				r.pass(c.want - 1)
				require.ErrorIs(t, hurried.err, context.DeadlineExceeded)
				patient.requireWaiting(CausePermits)
				r.pass(1)
				assert.Equal(t, c.want, patient.requireRefused(ErrQueueTimeout, CausePermits).Waited)
				assert.Empty(t, r.drain())
			})
		})
	}
}

func TestSecondaryWorkIsLowAndLeavesRoomForPrimary(t *testing.T) {
	for permits, most := range map[int]int{1: 1, 2: 1, 4: 3, 16: 5} {
		withRig(t, Config{Policy: BinaryWorkload, Limits: Limits{Permits: permits, Workers: Workers{Count: 32}}}, func(t *testing.T, r *rig) {
			for i := range most + 2 {
				r.submit(Request{Secondary: true, Priority: High, Group: fmt.Sprint(i), Label: fmt.Sprint(i)})
			}
			assert.Equal(t, Usage{most, 2, int64(most) * minEstimate, 0, int64(most) * minEstimate}, r.pool(SecondaryPool).Local)
			assert.Equal(t, 1, r.Stats().Groups)
			assert.Equal(t, Low, r.Requests()[0].Priority)

			r.pass(time.Second)
			r.submit(Request{Label: "primary"})
			r.drain()
			assert.Equal(t, []string{"primary", fmt.Sprint(most), fmt.Sprint(most + 1)}, r.started[most:])
			all := uint64(most + 2)
			want := PoolCounters{Arrived: all, Admitted: all, Completed: all, Queued: 2, Dequeued: 2, TimeInQueue: 2 * time.Second}
			assert.Equal(t, want, r.pool(SecondaryPool).PoolCounters)
		})
	}
}
