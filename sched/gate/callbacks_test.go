package gate

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallbackPassesCappedInboundWaiters(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1, CallbackReserve: new(1)}, func(t *testing.T, r *rig) {
		r.run(Request{})
		high := r.submit(Request{Priority: High, Label: "high"})
		first := r.run(Request{Priority: Low, Callback: true})
		second := r.submit(Request{Priority: Low, Callback: true})
		assert.Equal(t, Reason{Cause: CausePermits, Used: 2, Limit: 2}, second.requireWaiting(CausePermits))
		first.finish()
		second.requireRunning()
		high.requireWaiting(CausePermits)
	})
}

func TestCallbacksMayUseTheWholeBudget(t *testing.T) {
	withLimits(t, Limits{Permits: 2, CallbackReserve: new(1)}, func(t *testing.T, r *rig) {
		r.submitMany(4, Request{Callback: true})[3].requireWaiting(CausePermits)
		r.submit(Request{Priority: High}).requireWaiting(CausePermits)
		assert.Equal(t, PermitStats{Limit: 2, CallbackReserve: 1, Callback: 3}, r.Stats().Permits)
	})
}

func TestClassesInterleaveInOrderOfArrival(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1, CallbackReserve: new(0)}, func(t *testing.T, r *rig) {
		r.run(Request{})
		var want []string
		for i, isCallback := range []bool{false, true, true, false, false, true} {
			want = append(want, fmt.Sprint(i))
			r.submit(Request{Callback: isCallback, Label: want[i]})
		}
		assert.Equal(t, want, r.drain())
	})
}

// submitParents submits handlers that each wait for begin and then for a callback. It counts those that succeed.
func (r *rig) submitParents(ctx context.Context, n int, begin <-chan struct{}) *atomic.Int64 {
	var succeeded atomic.Int64
	for range n {
		r.Submit(ctx, Request{}, func(ctx context.Context, _ Ticket) error {
			<-begin
			child, err := r.Acquire(ctx, Request{})
			child.Release()
			return err
		}, func(_ context.Context, err error) {
			if err == nil {
				succeeded.Add(1)
			}
		})
	}
	return &succeeded
}

func TestReserveLetsHandlersWaitForCallbacks(t *testing.T) {
	for reserve, want := range []int64{0, 20} {
		t.Run(fmt.Sprint("reserve ", reserve), func(t *testing.T) {
			withLimits(t, Limits{Permits: 4, CallbackReserve: &reserve}, func(t *testing.T, r *rig) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				begin := make(chan struct{})
				succeeded := r.submitParents(ctx, 20, begin)
				close(begin)
				r.pass(time.Second)
				assert.Equal(t, want, succeeded.Load())
			})
		})
	}
}

func TestReserveOutlivesAShrink(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 8}, func(t *testing.T, r *rig) {
		begin := make(chan struct{})
		succeeded := r.submitParents(t.Context(), 8, begin)
		r.setLimits(Limits{Permits: 2})
		assert.Equal(t, 8, r.Stats().Permits.Inbound)
		close(begin)
		synctest.Wait()
		assert.EqualValues(t, 8, succeeded.Load())
	})
}

func TestCallbackSkipsPoolLimitsAndFencesAndChargesItsParent(t *testing.T) {
	limits := Limits{Memory: 8 * mib, Pools: map[string]Pool{"one": {MaxRunning: new(1), MaxRequestMemory: 2 * mib}}}
	underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
		parent := r.run(Request{Pool: "one", Priority: Low, MemoryEstimate: mib})
		large := r.submit(Request{Priority: High, MemoryEstimate: 8 * mib})
		child := r.submitIn(parent.ctx, Request{Pool: "one", Priority: High, MemoryEstimate: 100 * mib})
		child.requireRunning()
		info := r.Requests()[2]
		assert.True(t, info.Callback)
		assert.Equal(t, Low, info.Priority)

		child.charge(mib)
		assert.Equal(t, Usage{Running: 1, EstimatedBytes: mib, ActualBytes: mib, InUseBytes: mib}, r.pool("one").Local)
		parent.charge(mib)
		requireRefusal(t, child.ticket.Charge(1), ErrResourceLimit, CauseRequestMemory)

		parent.refund(mib)
		parent.finish()
		child.finish()
		large.requireWaiting(CauseNodeMemory)
		child.refund(mib)
		large.requireRunning()
	})
}

func TestCallbackChainEndsWhereTheReserveDoes(t *testing.T) {
	withLimits(t, Limits{Permits: 1, CallbackReserve: new(2)}, func(t *testing.T, r *rig) {
		ctx := t.Context()
		var chain []Ticket
		for range 3 {
			ticket, err := r.Acquire(ctx, Request{})
			require.NoError(t, err)
			chain, ctx = append(chain, ticket), ticket.Context(ctx)
		}
		_, err := r.Acquire(ctx, Request{})
		requireRefusal(t, err, ErrWouldDeadlock, CausePermits)

		submitted := r.submitIn(ctx, Request{}) // does not block, so it may wait
		submitted.requireWaiting(CausePermits)
		for _, ticket := range chain {
			ticket.Release()
		}
		synctest.Wait()
		submitted.requireRunning()
	})
}

func TestOnlyALiveTicketOfTheSameGateMakesACallback(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		other, err := New(Config{})
		require.NoError(t, err)
		foreign, err := other.Acquire(t.Context(), Request{})
		require.NoError(t, err)
		defer foreign.Release()
		released := r.acquire()
		ctx := foreign.Context(released.Context(t.Context()))
		released.Release()

		r.submitIn(ctx, Request{}).requireRunning()
		assert.False(t, r.Requests()[0].Callback)
	})
}

func TestSlowCallbackIsCountedOnce(t *testing.T) {
	var g *Gate
	var reports []string
	config := Config{OnSlowCallback: func(info RequestInfo) {
		reports = append(reports, fmt.Sprint(info.Label, g.Stats().SlowCallbacks))
	}}
	withRig(t, config, func(t *testing.T, r *rig) {
		g = r.Gate
		r.run(Request{Label: "inbound"})
		r.run(Request{Label: "slow", Callback: true})
		quick := r.run(Request{Label: "quick", Callback: true})
		r.pass(time.Second - 1)
		assert.Zero(t, r.Stats().SlowCallbacks)
		quick.finish()
		r.pass(time.Minute)
		assert.Equal(t, []string{"slow1"}, reports)
	})
}
