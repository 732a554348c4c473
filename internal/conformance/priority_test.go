package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A watchedGate must hold nothing when its test ends.
type watchedGate struct {
	*gate.Gate
	t *testing.T
}

func watchGate(t *testing.T, limits gate.Limits) watchedGate {
	g, err := gate.New(gate.Config{Limits: limits})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Eventually(t, func() bool { return len(g.Requests()) == 0 }, patience, time.Millisecond)
		stats := g.Stats()
		assert.Zero(t, stats.Permits.Inbound+stats.Permits.Callback+stats.Permits.Spare)
		assert.Zero(t, stats.Memory.InUseBytes)
	})
	return watchedGate{g, t}
}

func (g watchedGate) serve(start starter, address string, handler sched.HandlerFunc) *server {
	r, err := sched.New(handler, sched.Config{Gate: g.Gate, Logger: quiet})
	require.NoError(g.t, err)
	return start(g.t, settings{scheduler: r, address: address})
}

// occupy takes a permit, and returns what gives it back.
func (g watchedGate) occupy() (release func()) {
	ticket, err := g.Acquire(g.t.Context(), gate.Request{})
	require.NoError(g.t, err)
	g.t.Cleanup(ticket.Release)
	return ticket.Release
}

func (g watchedGate) awaitWaiters(count int) {
	require.Eventually(g.t, func() bool {
		waiting := 0
		for _, band := range g.Stats().Priorities {
			waiting += band.Waiting
		}
		return waiting == count
	}, patience, time.Millisecond)
}

func rowsAt(priority sched.Priority, count int64) *sched.Request {
	req := rows(count)
	req.Priority = priority
	return req
}

func TestHighOvertakesEarlierLow(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		g := watchGate(t, gate.Limits{Permits: 1})
		began, proceed := make(chan string, 5), make(chan struct{})
		c := g.serve(start, "", func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			began <- req.Query
			select {
			case <-proceed:
			case <-ctx.Done():
			}
			return counting(ctx, req, res)
		}).connect()

		results := []<-chan error{inBackground(t.Context(), c, fetch, rows(9))}
		require.Equal(t, "9", await(t, began))
		for i, priority := range []sched.Priority{sched.Low, sched.Low, sched.Normal, sched.High} {
			results = append(results, inBackground(t.Context(), c, fetch, rowsAt(priority, int64(i+1))))
			g.awaitWaiters(i + 1)
		}
		close(proceed)
		for _, want := range []string{"4", "3", "1", "2"} {
			assert.Equal(t, want, await(t, began))
		}
		for _, result := range results {
			assert.NoError(t, await(t, result))
		}
	})
}

func TestLoadAndRestartWithOneReservedPermit(t *testing.T) {
	const rounds, perBand = 2, 10
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		g := watchGate(t, gate.Limits{Permits: 1, CallbackReserve: new(1)})
		callingBack := func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			callback, err := g.Acquire(ctx, gate.Request{})
			if err != nil {
				return err
			}
			assert.Equal(t, gate.PermitStats{Limit: 1, CallbackReserve: 1, Inbound: 1, Callback: 1}, heldPermits(g.Stats()))
			callback.Release()
			return counting(ctx, req, res)
		}
		address := ""
		for range rounds {
			srv := g.serve(start, address, callingBack)
			address = srv.address
			c, hangUp := srv.dial(address, 0)
			release := g.occupy()
			var results []<-chan error
			for range perBand {
				for _, priority := range []sched.Priority{sched.Low, sched.Normal, sched.High} {
					results = append(results, inBackground(t.Context(), c, fetch, rowsAt(priority, 100)))
				}
			}
			g.awaitWaiters(len(results))
			release()
			for _, result := range results {
				require.NoError(t, await(t, result))
			}
			hangUp()
			srv.close()
		}
		stats := g.Stats()
		for _, band := range stats.Priorities {
			assert.GreaterOrEqual(t, band.Granted, uint64(2*rounds*perBand), "requests and their callbacks at %v", band.Priority)
			assert.Positive(t, band.WaitTime, band.Priority)
		}
		assert.EqualValues(t, 3*rounds*perBand, stats.Pools[0].Dequeued)
	})
}

// heldPermits leaves out the streams that only wait to resume.
func heldPermits(stats gate.Stats) gate.PermitStats {
	stats.Permits.Resuming, stats.Permits.Spare = 0, 0
	return stats.Permits
}

func TestRefusalsReachTheClient(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		g := watchGate(t, gate.Limits{Permits: 1, Pools: map[string]gate.Pool{
			"full":  {MaxQueued: new(0)},
			"hasty": {QueueTimeout: new(time.Millisecond)},
			"small": {MaxRequestMemory: 128 << 10},
		}})
		c := g.serve(start, "", counting).connect()
		ask := func(pool string) <-chan error {
			req := rows(rowsPerMiB)
			req.Pool = pool
			return inBackground(t.Context(), c, fetch, req)
		}
		refused := func(result <-chan error, kind error, code datatable.Code, reason string) {
			t.Helper()
			err := await(t, result)
			for _, k := range []error{sched.ErrOverloaded, sched.ErrQueueTimeout, sched.ErrRejected, sched.ErrResourceLimit, sched.ErrClosed} {
				if k == kind { //nolint:errorlint // both are sentinels
					assert.ErrorIs(t, err, k)
				} else {
					assert.NotErrorIs(t, err, k)
				}
			}
			var exception datatable.Exception
			require.ErrorAs(t, err, &exception)
			assert.Equal(t, code, exception.Code)
			assert.Contains(t, exception.Message, reason)
		}

		refused(ask("absent"), sched.ErrRejected, 245, `there is no pool "absent"`)
		refused(ask("small"), sched.ErrResourceLimit, 245, "allows each 131072")
		g.occupy()
		refused(ask("full"), sched.ErrOverloaded, 211, `pool "full" has 0 waiting, limit 0`)
		refused(ask("hasty"), sched.ErrQueueTimeout, 240, "1 of 1 permits are held")
		waiter := ask("")
		g.awaitWaiters(1)
		g.Close()
		refused(waiter, sched.ErrClosed, 210, "the gate is closed")
		refused(ask(""), sched.ErrClosed, 210, "the gate is closed")
	})
}
