package gate

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCloseFailsWaitersAndWaitAwaitsTheRunning(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1, CallbackReserve: new(0)}, func(t *testing.T, r *rig) {
		holder := r.run(Request{})
		waiters := []*job{r.submit(Request{Priority: Low}), r.submit(Request{Callback: true})}
		acquired := inBackground(func() error { _, err := r.Acquire(t.Context(), Request{}); return err })
		r.Close()
		drained := inBackground(func() error { return r.Wait(t.Context()) })

		require.ErrorIs(t, requireReturned(t, acquired), ErrClosed)
		for _, j := range append(waiters, r.submit(Request{Priority: High})) {
			j.requireRefused(ErrClosed, CauseClosed)
		}
		requireBlocked(t, drained)
		require.NoError(t, holder.ctx.Err())
		assert.Empty(t, r.drain())
		require.NoError(t, requireReturned(t, drained))
		assert.EqualValues(t, 4, r.Stats().Aborted)
	})
}

func TestNoCloseReturnsWhileAWaiterIsUnsettled(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		r.submitMany(100, Request{})
		var closers sync.WaitGroup
		for range 2 {
			closers.Go(func() {
				r.Close()
				assert.Zero(t, r.pool(DefaultPool).Local.Queued)
			})
		}
		closers.Wait()
	})
}

func TestCloseWithOnlyWaitersLeavesTheTopicOnce(t *testing.T) {
	withRig(t, Config{Topic: new(Hub).Join(), Node: "a", Limits: Limits{Memory: mib}}, func(t *testing.T, r *rig) {
		r.sending(Normal, mib)
		acquired := inBackground(func() error { _, err := r.Acquire(t.Context(), Request{}); return err })
		require.NotPanics(t, r.Close)
		require.ErrorIs(t, requireReturned(t, acquired), ErrClosed)
		require.NoError(t, r.Wait(t.Context()))
	})
}

func TestWaitCoversDoneAndObeysItsContext(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		held := r.acquire()
		r.Submit(t.Context(), Request{}, doNothing, func(context.Context, error) { time.Sleep(time.Minute) })
		began := time.Now()
		r.Close()
		held.Release()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, r.Wait(ctx), context.DeadlineExceeded)
		require.NoError(t, r.Wait(t.Context()))
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestSubmitPausedMidAdmissionIsRefusedOrAwaited(t *testing.T) {
	for _, method := range []string{"Err", "Value", "Done"} {
		t.Run(method, func(t *testing.T) {
			withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
				held := r.acquire()
				goOn, outcome := make(chan struct{}), make(chan error, 2)
				go r.Submit(pausingContext{t.Context(), method, func() { <-goOn }}, Request{}, doNothing, func(_ context.Context, err error) { outcome <- err })
				synctest.Wait()
				accepted := len(r.Requests()) == 2
				r.Close()
				held.Release()
				require.NoError(t, r.Wait(t.Context()))
				assert.Equal(t, accepted, len(outcome) == 1, "done has run")
				close(goOn)
				require.ErrorIs(t, requireReturned(t, outcome), ErrClosed)
			})
		})
	}
}

func TestShutdownFromDone(t *testing.T) {
	fill := func(r *rig) { r.submit(Request{}) }
	for name, c := range map[string]struct {
		before, after func(*rig)
		cancel        bool
		outcome, wait error
	}{
		"refused as closed": {before: (*rig).Close, outcome: ErrClosed},
		"refused as full":   {before: fill, outcome: ErrOverloaded},
		"drained":           {after: (*rig).Close, outcome: ErrClosed, wait: ErrWouldDeadlock},
		"dead at grant":     {cancel: true, outcome: context.Canceled, wait: ErrWouldDeadlock},
		"completed":         {wait: ErrWouldDeadlock},
	} {
		t.Run(name, func(t *testing.T) {
			withLimits(t, Limits{Permits: 1, MaxWaiters: 1}, func(t *testing.T, r *rig) {
				holder := r.run(Request{})
				if c.before != nil {
					c.before(r)
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				waited := make(chan error, 1)
				go r.Submit(silentContext{ctx}, Request{}, doNothing, func(ctx context.Context, err error) {
					assert.ErrorIs(t, err, c.outcome)
					r.Close()
					waited <- r.Wait(ctx)
				})
				synctest.Wait()
				if c.after != nil {
					c.after(r)
				}
				if c.cancel {
					cancel()
				}
				holder.finish()
				require.ErrorIs(t, requireReturned(t, waited), c.wait)
				require.NoError(t, r.Wait(t.Context()))
			})
		})
	}
}

func TestWaitInsideRunningWorkIsAnError(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		j := r.run(Request{})
		child, err := r.Acquire(j.ctx, Request{})
		require.NoError(t, err)
		nested := child.Context(j.ctx)
		child.Release()
		r.Close()
		for _, ctx := range []context.Context{j.ctx, nested} {
			requireRefusal(t, r.Wait(ctx), ErrWouldDeadlock, CauseOwnTicket)
		}
		j.finish()
		require.NoError(t, r.Wait(nested))
	})
}

func TestEpochFailsWaitersAndResetsNoCount(t *testing.T) {
	underEveryPolicy(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		holder, waiter := r.run(Request{Epoch: 1}), r.submit(Request{})
		holder.charge(mib)
		require.NoError(t, r.SetEpoch(1))
		waiter.requireWaiting(CausePermits)

		require.NoError(t, r.SetEpoch(3))
		require.ErrorIs(t, r.SetEpoch(2), ErrStaleEpoch)
		assert.EqualValues(t, 3, r.Epoch())
		r.submit(Request{Epoch: 1}).requireRefused(ErrStaleEpoch, CauseEpoch)
		waiter.requireRefused(ErrStaleEpoch, CauseEpoch)
		assert.Equal(t, mib, r.Stats().Memory.InUseBytes)

		current := r.submit(Request{Epoch: 3})
		current.requireWaiting(CausePermits)
		holder.finish()
		current.requireRunning()
	})
}
