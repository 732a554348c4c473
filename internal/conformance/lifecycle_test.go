package conformance

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func shutDown(t *testing.T, srv *server) <-chan error {
	stopped := make(chan error, 1)
	go func() { stopped <- srv.shutdown(t.Context()) }()
	return stopped
}

func TestShutdownRefusesWaitersAndFinishesTheRest(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		h := newHoldingPoint()
		r := limitedRunner(t, gate.Limits{Permits: 1}, h.handle)
		srv := start(t, settings{scheduler: r})
		idle, c := srv.connect(), srv.connect()
		requireRows(t, idle, fetch, 1)
		awaitIdle(t, r.Gate())
		running := h.hold(t, c, fetch, 3*rowsPerMiB)
		waiting := inBackground(t.Context(), c, fetch, rows(1))
		eventually(t, "the second request waits", func() bool { return len(r.Gate().Requests()) == 2 })

		stopped := shutDown(t, srv)
		err := await(t, waiting)
		require.ErrorIs(t, err, sched.ErrClosed)
		var exception datatable.Exception
		require.ErrorAs(t, err, &exception)
		assert.EqualValues(t, 210, exception.Code)
		_, err = fetch(t.Context(), srv.connect(), rows(1))
		require.Error(t, err)
		assert.Empty(t, stopped)

		close(h.released)
		require.NoError(t, await(t, running))
		assert.NoError(t, await(t, stopped))
	})
}

func TestShutdownFlushesToAReaderThatIsBehind(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		r := runner(t, counting)
		srv := start(t, settings{scheduler: r, accept: acceptShrunk})
		c, resume := stalledClient(t, srv)
		result := inBackground(t.Context(), c, fetch, rows(2*rowsPerMiB))
		eventually(t, "the rows are written", func() bool {
			stats := r.Gate().Stats()
			return stats.Memory.ActualBytes > 0 && stats.Permits.Inbound == 0
		})
		stopped := shutDown(t, srv)
		time.Sleep(20 * time.Millisecond)
		assert.Empty(t, stopped)
		resume()
		require.NoError(t, await(t, result))
		assert.NoError(t, await(t, stopped))
	})
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		h := newHoldingPoint()
		srv := start(t, settings{scheduler: runner(t, h.handle)})
		running := h.hold(t, srv.connect(), fetchStream, 1)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, srv.shutdown(ctx), context.DeadlineExceeded)
		assert.Empty(t, running)
		srv.close()
		assert.Error(t, await(t, running))
	})
}

func TestShutdownUnderLoadAnswersAllThatRan(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		var ran, answered atomic.Int64
		srv := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			ran.Add(1)
			return counting(ctx, req, res)
		})})
		c, ended := srv.connect(), make(chan struct{}, 8)
		for range cap(ended) {
			go func() {
				for <-inBackground(t.Context(), c, fetch, rows(20)) == nil {
					answered.Add(1)
				}
				ended <- struct{}{}
			}()
		}
		eventually(t, "the load is on", func() bool { return answered.Load() > 30 })
		require.NoError(t, await(t, shutDown(t, srv)))
		for range cap(ended) {
			await(t, ended)
		}
		assert.Equal(t, ran.Load(), answered.Load())
	})
}

func TestClientReconnectsAndNeverResends(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		h := newHoldingPoint()
		r := runner(t, h.handle)
		old := start(t, settings{scheduler: r})
		c := old.connect()
		requireRows(t, c, fetch, 1)
		running := h.hold(t, c, fetch, 1)
		old.close()
		start(t, settings{scheduler: r, address: old.address})

		require.Error(t, await(t, running))
		eventually(t, "the client is back", func() bool { return await(t, inBackground(t.Context(), c, fetch, rows(2))) == nil })
		assert.Empty(t, h.began, "the request ran again")
	})
}

// The server is still there, so a client that did resend would succeed.
func TestRequestWhoseAnswerIsLostIsNotResent(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		var ran, connections atomic.Int64
		srv := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			ran.Add(1)
			return counting(ctx, req, res)
		})})
		c, _ := srv.dial(relay(t, srv, func(client io.Writer, server io.Reader) {
			if connections.Add(1) == 1 {
				server = io.LimitReader(server, 16<<10)
			}
			_, _ = io.Copy(client, server)
		}), 0)
		_, err := fetch(t.Context(), c, rows(100))
		require.Error(t, err)
		requireRows(t, c, fetch, 100)
		assert.EqualValues(t, 2, ran.Load())
	})
}

func TestIdleGnetConnectionHasNoGoroutine(t *testing.T) {
	const connections = 200
	over(t, []string{"gnet"}, func(t *testing.T, start starter) {
		srv := start(t, settings{scheduler: runner(t, counting)})
		requireRows(t, srv.connect(), fetchWhole, 1)
		before := runtime.NumGoroutine()
		for id := range connections {
			p := srv.raw(t)
			if id%2 == 1 {
				p.send(requestFrame(id, "1"))
				require.Equal(t, answer{id: id, rows: 1}, p.receive())
			}
		}
		eventually(t, "the goroutines are gone", func() bool { return runtime.NumGoroutine() < before+connections/20 })
	})
}
