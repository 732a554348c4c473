package conformance

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// Each late writer here has its builder to itself: the handler hands it over and
// touches it no more. So any race that the detector finds is the library's.

// scribble fills the rest of the pages that b has, and asks for more until it is refused.
func scribble(b *datatable.Builder) error {
	junk := []byte(strings.Repeat("late", 100))
	for {
		b.Long(-1)
		b.Bytes(junk)
		if err := b.EndRow(); err != nil {
			return err
		}
	}
}

// endings are the ways in which a handler fails while its goroutine goes on.
var endings = map[string]func(context.Context) error{
	"error":                 func(context.Context) error { return errInjected },
	"panic":                 func(context.Context) error { panic(injectedPanic) },
	"nil after the timeout": func(ctx context.Context) error { <-ctx.Done(); return nil },
}

// withBuilder gives build the Result's builder, or that of a part.
func withBuilder(ctx context.Context, res *sched.Result, parallel bool, build func(context.Context, *datatable.Builder) error) error {
	if !parallel {
		return build(ctx, res.Rows(schema))
	}
	return res.Parallel(schema, 1, func(ctx context.Context, _ int, b *datatable.Builder) error { return build(ctx, b) })
}

func TestALateWriterCostsOnlyItsOwnRequest(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		left := make(chan *datatable.Builder, 1)
		r := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			if end, ok := endings[req.Query]; ok {
				return withBuilder(ctx, res, req.ID == 2, func(ctx context.Context, b *datatable.Builder) error {
					_ = writeRows(b, 3)
					left <- b
					return end(ctx)
				})
			}
			// This request would have the failed one's pages by now.
			err := counting(ctx, req, res)
			assert.Error(t, scribble(<-left))
			return err
		})
		c := start(t, settings{scheduler: r}).connect()
		for ending := range endings {
			for _, id := range []int64{1, 2} {
				req := &sched.Request{ID: id, Query: ending}
				if strings.Contains(ending, "timeout") {
					req.Timeout = 20 * time.Millisecond
				}
				_, err := fetch(t.Context(), c, req)
				require.Error(t, err, ending)
				if len(left) == 0 {
					continue // a slow machine timed it out before it began
				}
				awaitIdle(t, r.Gate())
				requireRows(t, c, fetch, 40)
			}
		}
	})
}

func TestAHandlerMayFailWhileItsGoroutineIsAtWork(t *testing.T) {
	works := map[string]func(*sched.Result){
		"rows": func(res *sched.Result) { assert.Error(t, scribble(res.Rows(schema))) },
		"parallel": func(res *sched.Result) {
			assert.Error(t, res.Parallel(schema, 2, func(_ context.Context, _ int, b *datatable.Builder) error { return scribble(b) }))
		},
		"buffers": func(res *sched.Result) {
			buf := databuffer.Wrap(pattern)
			defer buf.Release()
			for res.Buffer(buf) == nil {
				res.SetMetadata("numDocsScanned", "1")
				res.AddError(errInjected)
				_ = res.Yield(func() error { time.Sleep(100 * time.Microsecond); return nil })
			}
		},
	}
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		var late sync.WaitGroup
		// With little memory, a whole response soon waits for more, as a stream does for its reader.
		r := limitedRunner(t, gate.Limits{Memory: 4 << 20}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			work, ok := works[req.Query]
			if !ok {
				return counting(ctx, req, res)
			}
			late.Go(func() { work(res) })
			time.Sleep(time.Duration(req.ID) * time.Millisecond)
			return errInjected
		})
		c := start(t, settings{scheduler: r}).connect()
		for work := range works {
			for _, id := range []int64{0, 1, 8} {
				req := &sched.Request{ID: id, Query: work}
				_, err := fetch(t.Context(), c, req)
				require.Error(t, err)
				requireRows(t, c, fetch, 40)
			}
		}
		awaitIdle(t, r.Gate())
		late.Wait()
	})
}

func TestAResultRefusesCallsAfterItsHandlerReturns(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		left := make(chan *sched.Result, 1)
		c := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			left <- res
			return counting(ctx, req, res)
		})}).connect()
		table, err := c.Query(t.Context(), rows(3))
		require.NoError(t, err)
		defer table.Release()
		await(t, left)
		requireRows(t, c, fetch, 3)

		res, buf := await(t, left), table.Buffer()
		defer buf.Release()
		res.SetMetadata("numDocsScanned", "1")
		res.AddError(errInjected)
		for _, err := range []error{
			scribble(res.Rows(schema)), res.Table(table), res.Buffer(buf),
			res.Parallel(schema, 1, func(context.Context, int, *datatable.Builder) error { return errors.New("it was called") }),
		} {
			assert.ErrorContains(t, err, "after its handler had returned")
		}
	})
}

func TestAHandlerThatSucceedsInTheMiddleOfACallFails(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		begun, proceed, ended := make(chan struct{}), make(chan struct{}), make(chan error)
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			go func() {
				ended <- res.Parallel(schema, 1, func(_ context.Context, _ int, b *datatable.Builder) error {
					close(begun)
					<-proceed
					return writeRows(b, 3)
				})
			}()
			<-begun
			return nil
		})}).connect()
		_, err := fetch(t.Context(), c, rows(0))
		assert.ErrorIs(t, err, sched.ErrInternal)
		close(proceed)
		assert.Error(t, await(t, ended))
	})
}
