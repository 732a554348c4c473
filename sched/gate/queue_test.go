package gate

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A queueRig is a queue of names, such as "a1", whose first letter is their group.
type queueRig struct {
	*Queue[string]
	t *testing.T

	mu    sync.Mutex
	drops map[string]error
}

// queueTest runs test in a bubble, and checks that it leaves nothing behind.
func queueTest(t *testing.T, config Config, test func(*testing.T, *queueRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		q := &queueRig{t: t, drops: map[string]error{}}
		var err error
		q.Queue, err = NewQueue(config, func(work string, err error) {
			q.mu.Lock()
			defer q.mu.Unlock()
			assert.NotContains(t, q.drops, work)
			q.drops[work] = err
		})
		require.NoError(t, err)
		test(t, q)
		q.Close()
		require.NoError(t, q.Wait(t.Context()))
		queueAssertEmpty(t, q.Queue)
	})
}

func queueAssertEmpty[T any](t *testing.T, q *Queue[T]) {
	t.Helper()
	assert.Empty(t, q.Requests())
	assert.Zero(t, q.Stats().Memory.InUseBytes)
	for _, p := range q.Stats().Pools {
		assert.Zero(t, p.Local)
		assert.Equal(t, p.Queued, p.Dequeued+p.TimedOut+p.Cancelled+p.Removed)
	}
	assert.Empty(t, q.receivers.pins)
	assert.Zero(t, q.receivers.general.Len()+q.receivers.matched.Len())
}

func queuePool(p Pool) Config { return Config{Limits: Limits{Pools: map[string]Pool{DefaultPool: p}}} }

func (q *queueRig) put(req Request, names string) {
	q.t.Helper()
	for name := range strings.FieldsSeq(names) {
		req.Group = name[:1]
		require.NoError(q.t, q.Publish(q.t.Context(), req, name))
	}
}

func (q *queueRig) take() Assignment[string] {
	q.t.Helper()
	a, err := q.Receive(q.t.Context())
	require.NoError(q.t, err)
	return a
}

// drain is a general worker that stops once it has been idle for a second.
func (q *queueRig) drain() string {
	ctx, cancel := context.WithTimeout(q.t.Context(), time.Second)
	defer cancel()
	var names []string
	for {
		a, err := q.Receive(ctx)
		if err != nil {
			return strings.Join(names, " ")
		}
		names = append(names, a.Work)
		a.Ticket.Release()
	}
}

func (q *queueRig) dropOf(name string) error {
	synctest.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.drops[name]
}

type queueReceipt struct {
	work string
	ok   bool
	err  error
}

// worker receives once, from any group if it is given none, and releases what it gets.
func (q *queueRig) worker(ctx context.Context, group string) <-chan queueReceipt {
	receipt := make(chan queueReceipt, 1)
	go func() {
		var a Assignment[string]
		var r queueReceipt
		if group == "" {
			a, r.err = q.Receive(ctx)
			r.ok = r.err == nil
		} else {
			a, r.ok, r.err = q.Group(group).Receive(ctx)
		}
		a.Ticket.Release()
		r.work = a.Work
		receipt <- r
	}()
	synctest.Wait()
	return receipt
}

func TestQueueRefusesBadConfig(t *testing.T) {
	_, err := NewQueue[int](Config{}, nil)
	require.ErrorContains(t, err, "dropped")
	_, err = NewQueue(Config{Off: true}, func(int, error) {})
	require.ErrorContains(t, err, "switched off")
	_, err = NewQueue(Config{Policy: "lottery"}, func(int, error) {})
	require.ErrorContains(t, err, "lottery")
}

func TestQueueOrder(t *testing.T) {
	for policy, want := range map[Policy]string{
		FCFS:       "h1 a1 a2 a3 b1 c1 b2 l1",
		RoundRobin: "h1 a1 b1 c1 a2 b2 a3 l1",
	} {
		queueTest(t, Config{Policy: policy}, func(t *testing.T, q *queueRig) {
			q.put(Request{Priority: Low}, "l1")
			q.put(Request{}, "a1 a2 a3 b1 c1 b2")
			q.put(Request{Priority: High}, "h1")
			assert.Equal(t, Reason{Cause: CauseNoWorker, Name: "l"}, q.Requests()[0].Reason)
			assert.Equal(t, want, q.drain())
		})
	}
}

func TestQueueRoundRobinCursorMovesOnlyOnAGrant(t *testing.T) {
	queueTest(t, Config{Policy: RoundRobin}, func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1 a2 b1 b2 c1")
		q.take().Ticket.Release()
		q.worker(t.Context(), "z")
		q.put(Request{}, "d1 b3")
		assert.Equal(t, "b1 c1 a2 d1 b2 b3", q.drain())
	})
}

func TestQueueWorkersTakeThePlaceOfPermits(t *testing.T) {
	config := queuePool(Pool{MaxRunning: new(2)})
	config.Limits.Permits = 1
	queueTest(t, config, func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1 a2 a3")
		first, second := q.take(), q.take()
		defer second.Ticket.Release()
		third := q.worker(t.Context(), "")
		assert.Empty(t, third, "the pool is full")
		first.Ticket.Release()
		assert.Equal(t, "a3", (<-third).work)

		require.NoError(t, q.SetLimits(queuePool(Pool{MaxRunning: new(1)}).Limits))
		q.put(Request{}, "a4")
		assert.Empty(t, q.drain())
	})
}

func TestQueuePinnedWorkerServesItsGroupAlone(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		early := q.worker(t.Context(), "b")
		q.put(Request{Priority: High}, "a1")
		synctest.Wait()
		assert.Empty(t, early)
		require.NoError(t, q.Group("b").Publish(t.Context(), Request{Priority: Low}, "b1"))
		assert.Equal(t, queueReceipt{"b1", true, nil}, <-early)

		q.put(Request{}, "b2")
		q.put(Request{Priority: High}, "b3")
		assert.Equal(t, "b3", (<-q.worker(t.Context(), "b")).work)
		assert.Equal(t, "a1 b2", q.drain())
	})
}

func TestQueuePrefersAPinnedWorker(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		general, pinned := q.worker(t.Context(), ""), q.worker(t.Context(), "a")
		q.put(Request{}, "a1 b1")
		assert.Equal(t, "a1", (<-pinned).work)
		assert.Equal(t, "b1", (<-general).work)
	})
}

func TestQueueGeneralWorkerDrainsAfterPinnedOnes(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1 a2")
		assert.Equal(t, "a1", (<-q.worker(t.Context(), "a")).work)
		assert.Equal(t, "a2", (<-q.worker(t.Context(), "a")).work)
		q.put(Request{}, "a3 a4 a5")
		assert.Equal(t, "a3 a4 a5", q.drain())
	})
}

func TestQueueWorkWithoutAWorkerHoldsNoFence(t *testing.T) {
	for _, config := range []Config{{Limits: Limits{Memory: 8 << 20}}, queuePool(Pool{MaxMemory: new(int64(8 << 20))})} {
		queueTest(t, config, func(t *testing.T, q *queueRig) {
			q.put(Request{MemoryEstimate: 4 << 20}, "a1 a2")
			defer q.take().Ticket.Release()
			ctx, cancel := context.WithCancel(t.Context())
			q.worker(ctx, "a")
			q.put(Request{}, "b1")
			small := q.worker(t.Context(), "b")
			assert.Empty(t, small, "memory is draining towards a2")
			cancel()
			synctest.Wait()
			assert.Len(t, small, 1)
		})
	}
}

func TestQueueReceiveThatEndsEmptyConsumesNothing(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		general, pinned := q.worker(ctx, ""), q.worker(ctx, "a")
		expired := queueReceipt{err: context.DeadlineExceeded}
		assert.Equal(t, expired, <-general)
		assert.Equal(t, expired, <-pinned)
		assert.Empty(t, q.receivers.pins)

		q.put(Request{}, "a1")
		assert.Equal(t, expired, <-q.worker(ctx, ""))
		assert.Equal(t, expired, <-q.worker(ctx, "a"))
		assert.Equal(t, "a1", q.drain())
	})
}

// A queueLateContext ends just as its worker, which has parked, begins to watch it.
type queueLateContext struct {
	context.Context
	end func()
}

func (c queueLateContext) Done() <-chan struct{} {
	c.end()
	return c.Context.Done()
}

func TestQueueReturnsWorkHandedToACancelledWorker(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		for range 32 { // the worker may notice either event first
			ctx, cancel := context.WithCancel(t.Context())
			a, err := q.Receive(queueLateContext{ctx, func() {
				cancel()
				q.put(Request{}, "a1")
			}})
			require.NoError(t, err)
			assert.Equal(t, "a1", a.Work)
			a.Ticket.Release()
		}
	})
}

func TestQueueDropsWork(t *testing.T) {
	queueTest(t, queuePool(Pool{MaxQueued: new(3)}), func(t *testing.T, q *queueRig) {
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, q.Publish(ctx, Request{}, "received"))
		defer q.take().Ticket.Release()
		require.NoError(t, q.Publish(ctx, Request{}, "cancelled"))
		q.put(Request{Priority: Low}, "expired displaced")
		require.ErrorIs(t, q.Publish(ctx, Request{Priority: Low}, "refused"), ErrOverloaded)
		q.put(Request{}, "normal")
		require.ErrorIs(t, q.dropOf("displaced"), ErrOverloaded)

		cancel()
		require.ErrorIs(t, q.dropOf("cancelled"), context.Canceled)
		require.ErrorIs(t, q.Publish(ctx, Request{}, "refused"), context.Canceled)
		assert.EqualValues(t, 2, q.Stats().Cancelled)
		time.Sleep(time.Minute)
		require.ErrorIs(t, q.dropOf("expired"), ErrQueueTimeout)
		assert.NoError(t, q.dropOf("received"))
		assert.NoError(t, q.dropOf("refused"))
	})
}

func TestQueueEpochs(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		old, pinned := q.Group("a"), q.worker(t.Context(), "z")
		q.put(Request{}, "a1 a2")
		begun := q.take()
		require.NoError(t, q.SetEpoch(1))
		require.NoError(t, q.dropOf("a2"))
		assert.Empty(t, pinned)

		require.NoError(t, q.SetEpoch(2))
		require.ErrorIs(t, q.dropOf("a2"), ErrStaleEpoch)
		assert.Zero(t, <-pinned, "nothing, and no error")
		require.ErrorIs(t, q.SetEpoch(1), ErrStaleEpoch)
		require.ErrorIs(t, old.Publish(t.Context(), Request{}, "a3"), ErrStaleEpoch)
		_, _, err := old.Receive(t.Context())
		require.ErrorIs(t, err, ErrStaleEpoch)
		assert.Equal(t, 1, q.Stats().Pools[0].Local.Running)
		require.ErrorIs(t, begun.Requeue(), ErrStaleEpoch)
		require.NoError(t, q.dropOf("a1"), "it is still the worker's")

		general := q.worker(t.Context(), "")
		require.NoError(t, q.SetEpoch(3))
		require.NoError(t, q.Group("a").Publish(t.Context(), Request{}, "a4"))
		assert.Equal(t, "a4", (<-general).work)
	})
}

func TestQueueClose(t *testing.T) {
	queueTest(t, queuePool(Pool{MaxRunning: new(1)}), func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1 a2")
		begun := q.take()
		general, pinned := q.worker(t.Context(), ""), q.worker(t.Context(), "a")
		q.Close()
		for _, worker := range []<-chan queueReceipt{general, pinned, q.worker(t.Context(), ""), q.worker(t.Context(), "a")} {
			assert.Equal(t, queueReceipt{err: closedError()}, <-worker)
		}
		require.ErrorIs(t, q.dropOf("a2"), ErrClosed)
		require.ErrorIs(t, q.Publish(t.Context(), Request{}, "a3"), ErrClosed)
		require.ErrorIs(t, q.Group("a").Publish(t.Context(), Request{}, "a3"), ErrClosed)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, q.Wait(ctx), context.DeadlineExceeded)
		require.ErrorIs(t, begun.Requeue(), ErrClosed)
	})
}

func TestQueueWaitCoversDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, err := NewQueue(Config{}, func(int, error) { time.Sleep(time.Second) })
		require.NoError(t, err)
		require.NoError(t, q.Publish(t.Context(), Request{}, 1))
		start := time.Now()
		q.Close()
		require.NoError(t, q.Wait(t.Context()))
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestQueueRequeueGoesToTheBackOfAFullQueue(t *testing.T) {
	queueTest(t, queuePool(Pool{MaxQueued: new(2)}), func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1 a2")
		a := q.take()
		q.put(Request{}, "a3")
		require.NoError(t, a.Requeue())
		require.ErrorIs(t, a.Requeue(), errReleased)
		require.ErrorIs(t, Assignment[string]{}.Requeue(), errReleased)
		a.Ticket.Release()
		assert.Equal(t, "a2 a3 a1", q.drain())
	})
}

func TestQueueWaitCoversRequeuedWork(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		q.put(Request{}, "a1")
		a, waited := q.take(), make(chan error, 1)
		go func() { waited <- q.Wait(t.Context()) }()
		synctest.Wait()
		require.NoError(t, a.Requeue())
		synctest.Wait()
		assert.Empty(t, waited)
		assert.Equal(t, "a1", q.drain())
		assert.NoError(t, <-waited)
	})
}

// A lateWatchContext has ended, but never gets round to telling those that watch it.
type lateWatchContext struct{ context.Context }

func (lateWatchContext) Value(any) any                { return nil }
func (lateWatchContext) AfterFunc(func()) func() bool { return func() bool { return true } }

func TestQueueNeverDeliversCancelledWork(t *testing.T) {
	queueTest(t, Config{}, func(t *testing.T, q *queueRig) {
		require.NoError(t, q.SetEpoch(7))
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, q.Publish(lateWatchContext{ctx}, Request{}, "cancelled"))
		q.put(Request{}, "wanted")
		cancel()
		a := q.take()
		defer a.Ticket.Release()
		assert.Equal(t, "wanted", a.Work)
		assert.Same(t, t.Context(), a.Context)
		assert.EqualValues(t, 7, a.Epoch)
		assert.Equal(t, context.Canceled, q.dropOf("cancelled"))
		assert.EqualValues(t, 1, q.Stats().Cancelled)
	})
}

func TestQueueWorkerLimitsFollowItsWorkers(t *testing.T) {
	for pinned, want := range map[bool]int{true: 16, false: 14} {
		config := Config{Policy: TokenBucket, Limits: Limits{Groups: map[string]GroupLimits{"a": {}}}}
		queueTest(t, config, func(t *testing.T, q *queueRig) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			for range 16 {
				go func() {
					var a Assignment[string]
					if pinned {
						a, _, _ = q.Group("a").Receive(ctx)
					} else {
						a, _ = q.Receive(ctx)
					}
					<-ctx.Done()
					a.Ticket.Release()
				}()
			}
			synctest.Wait()
			if pinned {
				assert.Equal(t, &WorkerStats{Pinned: 16}, q.Stats().Workers)
				assert.Equal(t, 16, q.Stats().ByGroup[1].IdleWorkers)
			}
			for i := range 16 {
				q.put(Request{}, fmt.Sprint("a", i))
			}
			s := q.Stats()
			assert.Equal(t, &WorkerStats{General: 16 - want, Busy: want}, s.Workers)
			assert.Equal(t, PermitStats{Limit: 16, Inbound: want}, s.Permits)
			assert.Equal(t, GroupStats{Name: "a", Weight: 1, Waiting: 16 - want, Running: want, Granted: uint64(want)}, s.ByGroup[1])
		})
	}
}
