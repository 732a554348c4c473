package sched_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestReportDividesTheTime(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1}})
		require.NoError(t, err)
		reports := make(chan sched.Report, 3)
		r, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			time.Sleep(2 * time.Second)
			return writeRows(res, 10)
		}), sched.Config{Gate: g, Observe: func(report sched.Report) { reports <- report }})
		require.NoError(t, err)

		var streamed int
		whole, hasty := &sched.Request{}, &sched.Request{Timeout: time.Second}
		stream := &sched.Request{Sink: func(ctx context.Context, block *databuffer.Buffer) error {
			time.Sleep(300 * time.Millisecond)
			streamed += block.Len()
			return discard(ctx, block)
		}}
		first := r.SubmitResponse(t.Context(), whole)
		synctest.Wait()
		second, third := r.SubmitResponse(t.Context(), stream), r.SubmitResponse(t.Context(), hasty)

		_, err = outcome(t, third)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, sched.Report{Request: hasty, Err: err, Waiting: time.Second}, <-reports)
		size, err := outcome(t, first)
		require.NoError(t, err)
		assert.Equal(t, sched.Report{Request: whole, Begun: true, ResponseBytes: int64(size), Building: 2 * time.Second}, <-reports)
		size, err = outcome(t, second)
		require.NoError(t, err)
		assert.Equal(t, sched.Report{
			Request: stream, Begun: true, ResponseBytes: int64(streamed + size),
			Waiting: 2 * time.Second, Building: 2 * time.Second, Sending: 300 * time.Millisecond,
		}, <-reports)
	})
}

func TestPanicInObserveIsLoggedAndLosesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var log strings.Builder
		r, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return writeRows(res, 10)
		}), sched.Config{Logger: slog.New(slog.NewTextHandler(&log, nil)), Observe: func(sched.Report) { panic("broken observer") }})
		require.NoError(t, err)
		size, err := outcome(t, r.SubmitResponse(t.Context(), &sched.Request{}))
		require.NoError(t, err)
		assert.Greater(t, size, 80)
		assert.Contains(t, log.String(), "broken observer")
	})
}
