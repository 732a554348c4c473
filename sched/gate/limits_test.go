package gate

import (
	"math"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefaultLimits(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, c := range []struct {
		cores, reserve  int
		goLimit, memory int64
	}{{4, 2, math.MaxInt64, 4 << 30}, {100, 5, 20 << 30, 10 << 30}} {
		debug.SetMemoryLimit(c.goLimit)
		g, err := newGate(Config{}, c.cores, usePermits)
		require.NoError(t, err)
		s := g.Stats()
		assert.Equal(t, PermitStats{Limit: c.cores, CallbackReserve: c.reserve}, s.Permits)
		assert.Equal(t, c.memory, s.Memory.LimitBytes)
		assert.Equal(t, []PoolStats{{Name: DefaultPool, Configured: true, MaxRunning: -1, MaxQueued: 200, MaxMemory: -1}}, s.Pools)
		assert.Equal(t, 10_000, g.limits.waiters)
	}
}

func TestNegativePoolLimitsMeanNone(t *testing.T) {
	withLimits(t, Limits{Pools: defaultPoolOf(Pool{MaxRunning: new(-5), MaxMemory: new(int64(-5))})}, func(t *testing.T, r *rig) {
		r.submitMany(rigCores, Request{MemoryEstimate: mib})
		assert.Len(t, r.started, rigCores)
	})
}

func TestBadLimitsAreNamedAndChangeNothing(t *testing.T) {
	withRig(t, Config{Policy: Workload, Limits: Limits{Permits: 3}}, func(t *testing.T, r *rig) {
		before := r.Stats()
		for want, limits := range map[string]Limits{
			"Permits is -1":           {Permits: -1},
			"CallbackReserve is -1":   {CallbackReserve: new(-1)},
			"MaxWaiters is -1":        {MaxWaiters: -1},
			"Workers.Count is -1":     {Workers: Workers{Count: -1}},
			"TokenRate is 2147483647": {TokenRate: math.MaxInt32},
			"MaxPaused is -1":         {MaxPaused: -1},
			"a group has no name":     {Groups: map[string]GroupLimits{"": {}}},
			`group "a" is -1`:         {Groups: map[string]GroupLimits{"a": {Weight: -1}}},
			"not for high":            {MinShare: map[Priority]float64{High: 0.1}},
			"share of low is NaN":     {MinShare: map[Priority]float64{Low: math.NaN()}},
			"add up to 1.1":           {MinShare: map[Priority]float64{Low: 0.5, Normal: 0.6}},
			"a pool has no name":      {Pools: map[string]Pool{"": {}}},
			"cannot be negative":      {Pools: defaultPoolOf(Pool{MinRequestMemory: -1})},
			"is above the maximum":    {Pools: defaultPoolOf(Pool{MinRequestMemory: 2, MaxRequestMemory: 1})},
			"unless usage is":         {Workloads: Workloads{Enforce: true}},
			"window is -1s":           {Workloads: Workloads{Window: -time.Second}},
			"fraction is NaN":         {Workloads: Workloads{SecondaryFraction: math.NaN()}},
			`workload "w"`:            {Workloads: Workloads{Budgets: map[string]Budget{"w": {Bytes: -1}}}},
		} {
			require.ErrorContains(t, r.SetLimits(limits), want)
			assert.Equal(t, before, r.Stats())
		}
	})
}

func TestBadConfigIsNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"TokenPeriod is 1.5ms": {TokenPeriod: 1500 * time.Microsecond},
		"SlowCallback":         {SlowCallback: -1},
	} {
		g, err := New(config)
		require.ErrorContains(t, err, want)
		assert.Nil(t, g)
	}
}

func TestGrowingGrantsAtOnceAndShrinkingRevokesNothing(t *testing.T) {
	for cause, sized := range map[Cause]func(int) Limits{
		CausePermits:     func(n int) Limits { return Limits{Permits: n, Workers: Workers{Count: 32}} },
		CausePoolRunning: func(n int) Limits { return Limits{Pools: defaultPoolOf(Pool{MaxRunning: &n})} },
		CauseNodeMemory:  func(n int) Limits { return Limits{Memory: int64(n) * mib} },
		CauseGroupLimit:  func(n int) Limits { return Limits{Workers: Workers{Count: n, HardPercent: 100}} },
	} {
		t.Run(string(cause), func(t *testing.T) {
			withRig(t, Config{Policy: BoundedFCFS, Limits: sized(1)}, func(t *testing.T, r *rig) {
				jobs := r.submitMany(4, Request{Priority: High, MemoryEstimate: mib})
				r.setLimits(sized(3))
				assert.Len(t, r.started, 3)
				r.setLimits(sized(1))
				for _, j := range jobs[:3] {
					require.NoError(t, j.ctx.Err())
					jobs[3].requireWaiting(cause)
					j.finish()
				}
				jobs[3].requireRunning()
			})
		})
	}
}

func TestWaitersAreJudgedAgainAfterAChange(t *testing.T) {
	with := func(p Pool) Limits { return Limits{Permits: 1, Pools: map[string]Pool{"p": p}} }
	for name, c := range map[string]struct {
		next  Limits
		kind  error
		cause Cause
	}{
		"pool removed":    {Limits{Permits: 1}, ErrRejected, CauseUnknownPool},
		"pool disabled":   {with(Pool{MaxRunning: new(0)}), ErrRejected, CausePoolDisabled},
		"pool too small":  {with(Pool{MaxMemory: new(mib)}), ErrRejected, CausePoolMemory},
		"node too small":  {Limits{Memory: mib, Pools: map[string]Pool{"p": {}}}, ErrRejected, CauseNodeMemory},
		"shorter timeout": {with(Pool{QueueTimeout: new(time.Second)}), ErrQueueTimeout, CausePermits},
	} {
		t.Run(name, func(t *testing.T) {
			underEveryPolicy(t, with(Pool{}), func(t *testing.T, r *rig) {
				holder, waiter := r.run(Request{Pool: "p"}), r.submit(Request{Pool: "p", Group: "g", MemoryEstimate: 2 * mib})
				r.pass(2 * time.Second)
				r.setLimits(c.next)
				waiter.requireRefused(c.kind, c.cause)
				holder.charge(1)
				assert.Equal(t, 1, r.pool("p").Local.Running)
			})
		})
	}
}
