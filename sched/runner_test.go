package sched_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

var numbers = datatable.Schema{{Name: "n", Type: datatable.TypeLong}}

const blockRows = datatable.DefaultBlockBytes / 8

func writeRows(res *sched.Result, n int) error {
	return res.Rows(numbers).AppendColumns(datatable.Values(make([]int64, n)))
}

func newRunner(t *testing.T, config gate.Config, handler sched.HandlerFunc) *sched.Runner {
	g, err := gate.New(config)
	require.NoError(t, err)
	r, err := sched.New(handler, sched.Config{Gate: g, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return r
}

// outcome waits for a future, and returns its table's size.
func outcome(t *testing.T, f *sched.Future) (size int, err error) {
	table, err := f.Wait(t.Context())
	defer table.Release()
	if table != nil {
		size = table.Len()
	}
	return size, err
}

func discard(_ context.Context, block *databuffer.Buffer) error {
	block.Release()
	return nil
}

// inBubble runs test on a fake clock, and checks for leaked pages.
func inBubble(t *testing.T, test func(*testing.T)) {
	databuffertest.CheckLeaks(t)
	synctest.Test(t, test)
}

func TestHigherPrioritiesGoFirst(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var order []string
		r := newRunner(t, gate.Config{Limits: gate.Limits{Permits: 1}}, func(_ context.Context, req *sched.Request, _ *sched.Result) error {
			order = append(order, req.Query)
			time.Sleep(time.Second)
			return nil
		})
		var futures []*sched.Future
		for i, p := range []sched.Priority{sched.Low, sched.Low, sched.Normal, sched.High, sched.Normal} {
			futures = append(futures, r.SubmitResponse(t.Context(), &sched.Request{Query: fmt.Sprint(p, i), Priority: p}))
		}
		for _, f := range futures {
			_, err := outcome(t, f)
			require.NoError(t, err)
		}
		assert.Equal(t, []string{"low 0", "high 3", "normal 2", "normal 4", "low 1"}, order)
	})
}

func TestDeadlineCodeSaysWhetherTheRequestBegan(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		r := newRunner(t, gate.Config{Limits: gate.Limits{Permits: 1}}, func(ctx context.Context, _ *sched.Request, _ *sched.Result) error {
			<-ctx.Done()
			return errors.New("interrupted")
		})
		running := r.SubmitResponse(t.Context(), &sched.Request{Timeout: 2 * time.Second})
		queued := r.SubmitResponse(t.Context(), &sched.Request{Timeout: time.Second})
		for f, code := range map[*sched.Future]datatable.Code{running: 250, queued: 240} {
			_, err := outcome(t, f)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			exception := sched.ExceptionFor(err)
			assert.Equal(t, code, exception.Code)
			assert.ErrorIs(t, sched.ErrorFrom([]datatable.Exception{exception}), context.DeadlineExceeded)
		}
	})
}

func TestSlowSinkHoldsNoPermitAndTwoBlocks(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		r := newRunner(t, gate.Config{Limits: gate.Limits{Permits: 1}}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return writeRows(res, 10*blockRows)
		})
		before, proceed := databuffer.PagesInUse(), make(chan struct{})
		slow := r.SubmitResponse(t.Context(), &sched.Request{Sink: func(ctx context.Context, block *databuffer.Buffer) error {
			<-proceed
			return discard(ctx, block)
		}})
		synctest.Wait()
		assert.InDelta(t, 2*64, databuffer.PagesInUse()-before, 4)

		_, err := outcome(t, r.SubmitResponse(t.Context(), new(sched.Request)))
		require.NoError(t, err)
		close(proceed)
		_, err = outcome(t, slow)
		assert.NoError(t, err)
	})
}

func TestFailuresLeakNothing(t *testing.T) {
	errSink := errors.New("sink failed")
	for name, tc := range map[string]struct {
		after func(*sched.Result) // runs once some rows are written
		sink  func() error
		want  string
	}{
		"panic":          {after: func(*sched.Result) { panic("boom") }, want: "internal error"},
		"Goexit":         {after: func(*sched.Result) { runtime.Goexit() }, want: "did not return"},
		"half a row":     {after: func(res *sched.Result) { res.Rows(numbers).Long(1) }, want: "EndRow was not called"},
		"ignored error":  {after: func(res *sched.Result) { res.Rows(numbers).Int(1) }, want: "got INT, want LONG"},
		"second schema":  {after: func(res *sched.Result) { res.Rows(nil) }, want: "two different schemas"},
		"bad metadata":   {after: func(res *sched.Result) { res.SetMetadata("mine", "1") }, want: `"mine" is not one of`},
		"sink fails":     {sink: func() error { return errSink }, want: "sink failed"},
		"sink panics":    {sink: func() error { panic("boom") }, want: "internal error"},
		"early release ": {after: func(res *sched.Result) { res.Rows(numbers).Release() }, want: "used after"},
	} {
		for _, streamed := range []bool{false, true} {
			if tc.sink != nil && !streamed {
				continue
			}
			t.Run(fmt.Sprint(name, " streamed=", streamed), func(t *testing.T) {
				databuffertest.CheckLeaks(t)
				r := newRunner(t, gate.Config{Limits: gate.Limits{Permits: 1}}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
					_ = writeRows(res, 3*blockRows)
					if tc.after != nil {
						tc.after(res)
					}
					return nil
				})
				req := new(sched.Request)
				if streamed {
					req.Sink = func(_ context.Context, block *databuffer.Buffer) error {
						block.Release()
						if tc.sink != nil {
							return tc.sink()
						}
						return nil
					}
				}
				for range 2 { // the second needs the first's permit
					_, err := outcome(t, r.SubmitResponse(t.Context(), req))
					require.ErrorContains(t, err, tc.want)
				}
			})
		}
	}
}

func TestPanicGoesToTheLogOnly(t *testing.T) {
	var log bytes.Buffer
	r, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { panic("secret") }),
		sched.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	_, err = outcome(t, r.SubmitResponse(t.Context(), new(sched.Request)))
	require.ErrorIs(t, err, sched.ErrInternal)
	assert.NotContains(t, err.Error(), "secret")
	assert.Contains(t, log.String(), "secret")
	assert.Contains(t, log.String(), "runner_test.go")
}

func TestResponseEqualToTheLimitPasses(t *testing.T) {
	databuffertest.CheckLeaks(t)
	r := newRunner(t, gate.Config{}, func(_ context.Context, _ *sched.Request, res *sched.Result) error { return writeRows(res, 5000) })
	size, err := outcome(t, r.SubmitResponse(t.Context(), new(sched.Request)))
	require.NoError(t, err)
	for _, sink := range []sched.Sink{nil, discard} {
		_, err = outcome(t, r.SubmitResponse(t.Context(), &sched.Request{Sink: sink, MaxResponseBytes: int64(size)}))
		require.NoError(t, err)
		_, err = outcome(t, r.SubmitResponse(t.Context(), &sched.Request{Sink: sink, MaxResponseBytes: int64(size) - 1}))
		require.ErrorIs(t, err, datatable.ErrTooLarge)
	}
}

func TestFutureReleasesWhatNobodyWants(t *testing.T) {
	databuffertest.CheckLeaks(t)
	freed := 0
	table := func() *databuffer.Buffer { return databuffer.Adopt(func() { freed++ }, []byte("x")) }
	gone, cancel := context.WithCancel(t.Context())
	cancel()

	var f sched.Future
	_, err := f.Wait(gone)
	require.ErrorIs(t, err, context.Canceled)
	f.Settle(table(), nil)
	f.Settle(table(), nil)
	assert.Equal(t, 2, freed)

	_, err = f.Wait(t.Context())
	assert.ErrorContains(t, err, "already has a consumer")
}

func TestExceptions(t *testing.T) {
	long := sched.ExceptionFor(errors.New(strings.Repeat("é", 1<<20)))
	assert.LessOrEqual(t, len(long.Message), 4096)

	chosen := sched.ExceptionFor(fmt.Errorf("parsing: %w", datatable.Exception{Code: 150, Message: "no such word"}))
	assert.Equal(t, datatable.Exception{Code: 150, Message: "failed: parsing: no such word"}, chosen)

	sent := sched.ExceptionFor(fmt.Errorf("%w: queue full", sched.ErrOverloaded))
	assert.Equal(t, datatable.Exception{Code: 211, Message: "overloaded: queue full"}, sent)
	assert.Equal(t, sent, sched.ExceptionFor(sched.ErrorFrom([]datatable.Exception{sent})), "forwarding changes nothing")

	assert.ErrorIs(t, sched.ErrorFrom([]datatable.Exception{{Code: 211, Message: "from Pinot"}}), sched.ErrOverloaded)
	assert.NoError(t, sched.ErrorFrom(nil))
}
