package gate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatCanNeverRunIsRejected(t *testing.T) {
	limits := Limits{Memory: 8 * mib, Pools: map[string]Pool{
		"no slots": {MaxRunning: new(0)}, "no memory": {MaxMemory: new(int64(0))}, "small": {MaxMemory: new(mib)},
	}}
	underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
		for req, want := range map[*Request]Reason{
			{Pool: "unknown"}: {Cause: CauseUnknownPool, Name: "unknown"},
			{Pool: "no slots", MemoryEstimate: 9 * mib}:  {Cause: CausePoolDisabled, Name: "no slots"},
			{Pool: "no memory", MemoryEstimate: 9 * mib}: {Cause: CausePoolDisabled, Name: "no memory"},
			{Pool: "small", MemoryEstimate: mib + 1}:     {Cause: CausePoolMemory, Name: "small", Wanted: mib + 1, Limit: mib},
			{MemoryEstimate: 8*mib + 1}:                  {Cause: CauseNodeMemory, Wanted: 8*mib + 1, Limit: 8 * mib},
			{Priority: 2}:                                {Cause: CauseBadPriority, Wanted: 2},
		} {
			assert.Equal(t, want, r.submit(*req).requireRefused(ErrRejected, want.Cause).Reason)
		}
		assert.EqualValues(t, 6, r.Stats().Rejected)
	})
}

func TestPoolQueueSettings(t *testing.T) {
	for name, c := range map[string]struct {
		pool    Pool
		waiters int
		kind    error
		cause   Cause
	}{
		"default":          {Pool{}, 200, ErrOverloaded, CausePoolQueue},
		"two":              {Pool{MaxQueued: new(2)}, 2, ErrOverloaded, CausePoolQueue},
		"zero":             {Pool{MaxQueued: new(0)}, 0, ErrOverloaded, CausePoolQueue},
		"negative":         {Pool{MaxQueued: new(-1)}, 0, ErrOverloaded, CausePoolQueue},
		"zero timeout":     {Pool{QueueTimeout: new(time.Duration(0))}, 0, ErrQueueTimeout, CausePoolRunning},
		"negative timeout": {Pool{QueueTimeout: new(-time.Second)}, 0, ErrQueueTimeout, CausePoolRunning},
	} {
		t.Run(name, func(t *testing.T) {
			c.pool.MaxRunning = new(1)
			withLimits(t, Limits{Pools: defaultPoolOf(c.pool)}, func(t *testing.T, r *rig) {
				r.run(Request{})
				r.submitMany(c.waiters, Request{})
				r.submit(Request{}).requireRefused(c.kind, c.cause)
				assert.Len(t, r.drain(), c.waiters)
			})
		})
	}
}

func TestPoolThatNeverQueuesAdmitsBesideOtherWaiters(t *testing.T) {
	limits := Limits{MaxWaiters: 1, Pools: map[string]Pool{DefaultPool: {MaxRunning: new(1)}, "now": {MaxQueued: new(0)}}}
	underEveryPolicy(t, limits, func(_ *testing.T, r *rig) {
		r.submitMany(2, Request{})[1].requireWaiting(CausePoolRunning)
		r.run(Request{Pool: "now"})
	})
}

func TestTimeoutIsPerPoolAndGivesTheLatestReason(t *testing.T) {
	limits := Limits{Pools: map[string]Pool{
		DefaultPool: {MaxRunning: new(1)},
		"brief":     {MaxRunning: new(1), MaxMemory: new(mib), QueueTimeout: new(time.Second)},
	}}
	withLimits(t, limits, func(t *testing.T, r *rig) {
		patient := r.submitMany(2, Request{Label: "patient"})[1]
		holder, brief := r.run(Request{Pool: "brief"}), r.submit(Request{Pool: "brief"})
		brief.requireWaiting(CausePoolRunning)
		holder.charge(mib)
		holder.finish()
		r.pass(time.Second)
		brief.requireRefused(ErrQueueTimeout, CausePoolMemory)
		require.EqualError(t, brief.err,
			`timed out in the queue: pool "brief" has 1048576 bytes in use and 16384 more wanted, limit 917504 (waited 1s)`)

		r.pass(59*time.Second - 1)
		patient.requireWaiting(CausePoolRunning)
		r.pass(1)
		patient.requireRefused(ErrQueueTimeout, CausePoolRunning)
	})
}

func TestGrantThatBeatsTheTimeoutStands(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		holder, waiter := r.run(Request{}), r.submit(Request{})
		r.pass(time.Minute - 1)
		holder.finish()
		r.pass(time.Hour)
		waiter.requireRunning()
		assert.Zero(t, r.pool(DefaultPool).TimedOut)
	})
}

func TestSlotReturnsBeforeTheResponseIsSent(t *testing.T) {
	underEveryPolicy(t, Limits{Pools: defaultPoolOf(Pool{MaxRunning: new(1)})}, func(t *testing.T, r *rig) {
		first, second := r.run(Request{MemoryEstimate: 4 * mib}), r.submit(Request{MemoryEstimate: 2 * mib})
		assert.Equal(t, Usage{1, 1, 4 * mib, 0, 4 * mib}, r.pool(DefaultPool).Local, "a waiter holds nothing")
		first.charge(mib)
		first.finish()
		second.requireRunning()
		assert.Equal(t, Usage{1, 0, 2 * mib, mib, 3 * mib}, r.pool(DefaultPool).Local)
	})
}

func TestEstimatesAreClamped(t *testing.T) {
	clamped := Pool{MinRequestMemory: mib, MaxRequestMemory: 2 * mib}
	for name, c := range map[string]struct {
		pool Pool
		req  Request
		want int64
	}{
		"missing":              {Pool{}, Request{}, 16 << 10},
		"negative":             {Pool{}, Request{MemoryEstimate: -mib, MinMemory: -mib}, 16 << 10},
		"raised":               {Pool{}, Request{MemoryEstimate: 1, MinMemory: 2 * mib}, 2 * mib},
		"raised to the pool's": {Pool{MaxMemory: new(int64(100))}, Request{MinMemory: 2 * mib}, 100},
		"raised to the node's": {Pool{}, Request{MinMemory: 100 * mib}, 8 * mib},
		"below the minimum":    {clamped, Request{MemoryEstimate: 1}, mib},
		"above the maximum":    {clamped, Request{MemoryEstimate: 100 * mib}, 2 * mib},
	} {
		withLimits(t, Limits{Memory: 8 * mib, Pools: defaultPoolOf(c.pool)}, func(t *testing.T, r *rig) {
			r.run(c.req)
			assert.Equal(t, c.want, r.Stats().Memory.InUseBytes, name)
		})
	}
}
