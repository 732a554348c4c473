package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const queueWorks, queueGroups = 240, 4

// A queueLoad counts how often each piece of work was finished, dropped or refused.
type queueLoad struct {
	*Queue[int]
	outcomes [queueWorks]atomic.Int32
	lost     atomic.Int32
}

func queueNewLoad(t *testing.T, policy Policy) *queueLoad {
	t.Helper()
	l, config := new(queueLoad), queuePool(Pool{MaxRunning: new(3), MaxQueued: new(queueWorks)})
	config.Policy, config.Limits.Workers.Unlimited = policy, true
	var err error
	l.Queue, err = NewQueue(config, l.lose)
	require.NoError(t, err)
	return l
}

func (l *queueLoad) lose(work int, _ error) {
	l.outcomes[work].Add(1)
	l.lost.Add(1)
}

func (l *queueLoad) finish(a Assignment[int]) {
	l.outcomes[a.Work].Add(1)
	a.Ticket.Release()
}

// run publishes all the work beside workers that are cancelled before, during and after each receive.
func (l *queueLoad) run(ctx context.Context, beforePublish func(work int) context.Context) {
	var all sync.WaitGroup
	for first := range 2 {
		all.Go(func() {
			for work := first; work < queueWorks; work += 2 {
				req := Request{Group: strconv.Itoa(work % queueGroups), Priority: priorityOf(work % bands)}
				if err := l.Publish(beforePublish(work), req, work); err != nil {
					l.lose(work, err)
				}
				runtime.Gosched()
			}
		})
	}
	for worker := range 2 * queueGroups {
		all.Go(func() {
			for range queueWorks / 10 {
				ctx, cancel := context.WithCancel(ctx)
				all.Go(func() { queueCancelSoon(cancel) })
				l.serve(ctx, worker)
			}
		})
	}
	all.Wait()
}

func queueCancelSoon(cancel context.CancelFunc) {
	for range rand.IntN(4) {
		runtime.Gosched()
	}
	cancel()
}

func (l *queueLoad) serve(ctx context.Context, worker int) {
	if rand.IntN(4) == 0 {
		runtime.Gosched()
	}
	var a Assignment[int]
	var ok bool
	var err error
	if worker < queueGroups {
		a, ok, _ = l.Group(strconv.Itoa(worker)).Receive(ctx)
	} else {
		a, err = l.Receive(ctx)
		ok = err == nil
	}
	switch {
	case !ok:
	case rand.IntN(4) > 0:
		l.finish(a)
	default:
		if err := a.Requeue(); err != nil {
			l.lose(a.Work, err)
		}
	}
}

func (l *queueLoad) assertOneOutcomeEach(t *testing.T) {
	t.Helper()
	l.Close()
	require.NoError(t, l.Wait(t.Context()))
	for work := range l.outcomes {
		require.EqualValues(t, 1, l.outcomes[work].Load(), "work %d", work)
	}
	queueAssertEmpty(t, l.Queue)
}

func TestStressQueueCancelledWorkersStrandNothing(t *testing.T) {
	for _, policy := range Policies() {
		synctest.Test(t, func(t *testing.T) {
			l := queueNewLoad(t, policy)
			l.run(t.Context(), func(int) context.Context { return t.Context() })
			go func() {
				for {
					a, err := l.Receive(t.Context())
					if errors.Is(err, ErrClosed) {
						return
					}
					l.finish(a)
				}
			}()
			synctest.Wait()
			l.assertOneOutcomeEach(t)
			assert.Zero(t, l.lost.Load(), policy)
		})
	}
}

func TestStressQueueEpochsAndCloseLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := queueNewLoad(t, RoundRobin)
		l.run(t.Context(), func(work int) context.Context {
			switch {
			case work == queueWorks-20:
				l.Close()
			case work%40 == 0:
				assert.NoError(t, l.SetEpoch(l.Epoch()+1))
			case work%3 == 0:
				ctx, cancel := context.WithCancel(t.Context())
				go queueCancelSoon(cancel)
				return ctx
			}
			return t.Context()
		})
		l.assertOneOutcomeEach(t)
	})
}
