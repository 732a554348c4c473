package failover_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

var (
	errDown = fate.NeverRan(fate.Disconnected(errors.New("connection refused")))
	errCut  = fate.Disconnected(io.ErrUnexpectedEOF)
	errBusy = fate.NeverRan(sched.ErrOverloaded)
)

// A fake fails with its errors in turn, and repeats the last.
type fake struct {
	errs     []error
	rows     bool
	calls    int
	timeouts []time.Duration
}

func (f *fake) Query(_ context.Context, req *sched.Request) (table *datatable.Table, _ error) {
	f.calls, f.timeouts = f.calls+1, append(f.timeouts, req.Timeout)
	if f.rows {
		table = new(datatable.Table)
	}
	return table, f.errs[min(f.calls, len(f.errs))-1]
}

func (f *fake) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		if table, err := f.Query(ctx, req); (table == nil || yield(table, nil)) && err != nil {
			yield(nil, err)
		}
	}
}

func (*fake) Close() error { return nil }

func failing(errs ...error) *fake { return &fake{errs: errs} }

func client(t *testing.T, config failover.Config, nodes ...failover.Node) *failover.Client {
	c, err := failover.New(nodes, config)
	require.NoError(t, err)
	return c
}

func ask(ctx context.Context, c *failover.Client, req sched.Request) error {
	_, err := c.Query(ctx, &req)
	return err
}

func TestResendsOnlyWhatIsSafe(t *testing.T) {
	for name, tc := range map[string]struct {
		err              error
		idempotent, rows bool
		calls            int
	}{
		"never ran":                 {errBusy, false, false, 2},
		"never ran, and never will": {fate.NeverRan(sched.ErrDenied), true, false, 1},
		"a handler's refusal":       {sched.ErrOverloaded, false, false, 1},
		"cut off":                   {errCut, false, false, 1},
		"cut off, but safe":         {errCut, true, false, 2},
		"safe, but after rows":      {errCut, true, true, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			req := sched.Request{Idempotent: tc.idempotent}
			whole, streamed := &fake{errs: []error{tc.err, nil}, rows: tc.rows}, &fake{errs: []error{tc.err, nil}, rows: tc.rows}
			assert.Equal(t, tc.calls == 2, ask(t.Context(), client(t, failover.Config{}, whole), req) == nil, name)
			var last error
			for _, err := range client(t, failover.Config{}, streamed).Stream(t.Context(), &req) {
				last = err
			}
			assert.Equal(t, tc.calls == 2, last == nil, name)
			assert.Equal(t, []int{tc.calls, tc.calls}, []int{whole.calls, streamed.calls}, name)
		})
	}
}

func TestAnEarlierAttemptThatRanIsNotForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := ask(t.Context(), client(t, failover.Config{}, failing(errCut, errBusy)), sched.Request{Idempotent: true})
		require.ErrorIs(t, err, sched.ErrOverloaded)
		assert.False(t, sched.NeverRan(err))
	})
}

func TestSpreadsAndAvoids(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b, down := failing(nil), failing(nil), failing(errDown, nil)
		c := client(t, failover.Config{}, a, b, down)
		for range 100 {
			require.NoError(t, ask(t.Context(), c, sched.Request{}))
		}
		assert.Equal(t, []int{50, 50, 1}, []int{a.calls, b.calls, down.calls})
		time.Sleep(time.Second)
		for range 30 {
			require.NoError(t, ask(t.Context(), c, sched.Request{}))
		}
		assert.Equal(t, 11, down.calls)
	})
}

func TestBudgetBoundsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := failing(errBusy)
		c := client(t, failover.Config{RetryBurst: 10, RetryRatio: 0.25}, busy)
		for range 100 {
			assert.True(t, sched.NeverRan(ask(t.Context(), c, sched.Request{})))
		}
		assert.InDelta(t, 100+10+25, busy.calls, 1)
	})
}

func TestKeepsToTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy, began := failing(errBusy), time.Now()
		c := client(t, failover.Config{MaxAttempts: 100}, busy)
		require.ErrorIs(t, ask(t.Context(), c, sched.Request{Timeout: time.Second}), sched.ErrOverloaded)
		assert.Less(t, time.Since(began), time.Second)
		assert.Greater(t, busy.calls, 3)
		assert.IsDecreasing(t, busy.timeouts)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, ask(ctx, c, sched.Request{}), sched.ErrOverloaded)
		require.NoError(t, ctx.Err())

		time.AfterFunc(time.Millisecond, func() { _ = c.Close() })
		assert.ErrorIs(t, ask(t.Context(), c, sched.Request{}), failover.ErrClosed)
	})
}
