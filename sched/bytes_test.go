package sched_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

func defaultRunner(t *testing.T, handler sched.HandlerFunc) *sched.Runner {
	r, err := sched.New(handler, sched.Config{})
	require.NoError(t, err)
	return r
}

func TestSubmitIgnoresTheSink(t *testing.T) {
	databuffertest.CheckLeaks(t)
	r := defaultRunner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}}).AppendColumns(datatable.Values([]int64{1, 2, 3}))
	})
	want, err := r.Process(t.Context(), &sched.Request{})
	require.NoError(t, err)
	defer want.Release()

	got, err := r.Submit(t.Context(), &sched.Request{Sink: func(_ context.Context, block *databuffer.Buffer) error {
		block.Release()
		return errors.New("a block went to the sink")
	}}).Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want.Bytes(), got)
}

func TestProcessWaitsForACancelledHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := defaultRunner(t, func(ctx context.Context, _ *sched.Request, _ *sched.Result) error {
			time.Sleep(time.Minute)
			return ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := r.Process(ctx, &sched.Request{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestTaskRunsAtMostOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		r := defaultRunner(t, func(context.Context, *sched.Request, *sched.Result) error {
			calls++
			return nil
		})
		run, future := r.NewTask(context.Background(), &sched.Request{})
		synctest.Wait()
		assert.Zero(t, calls)
		run()
		run()
		table, err := future.Wait(t.Context())
		table.Release()
		require.NoError(t, err)
		assert.Equal(t, 1, calls)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		run, future = r.NewTask(ctx, &sched.Request{})
		_, err = future.Wait(t.Context())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, datatable.CodeQueueTimeout, sched.ExceptionFor(err).Code)
		run()
		assert.Equal(t, 1, calls)
	})
}

func TestBytesFutureGivesEveryConsumerTheFirstOutcome(t *testing.T) {
	var f sched.BytesFuture
	var seen []string
	record := func(table []byte, _ error) { seen = append(seen, string(table)) }
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	_, err := f.Wait(ended)
	assert.ErrorIs(t, err, context.Canceled)
	f.Then(record)
	f.Settle([]byte("first"), nil)
	f.Settle([]byte("second"), nil)
	f.Then(record)
	record(f.Wait(ended))
	assert.Equal(t, []string{"first", "first", "first"}, seen)
}
