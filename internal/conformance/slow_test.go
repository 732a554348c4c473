package conformance

import (
	"context"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A stall sends a request for Low rows and stops reading. Its result is the
// reader's error once it reads on.
type stall func(t *testing.T, srv *server) (readOn func() error)

func low(count int64) *sched.Request {
	req := rows(count)
	req.Priority = sched.Low
	return req
}

func stallSocket(fetch fetcher, count int64) stall {
	return func(t *testing.T, srv *server) func() error {
		c, resume := stalledClient(t, srv)
		result := inBackground(t.Context(), c, fetch, low(count))
		return func() error { resume(); return await(t, result) }
	}
}

// stallLoop differs on gRPC, where the socket moves and flow control does not.
func stallLoop(t *testing.T, srv *server) func() error { return stallLoopOf(t, srv.connect()) }

func stallLoopOf(t *testing.T, c client) func() error {
	resumed, result := make(chan struct{}), make(chan error, 1)
	go func() {
		var last error
		for _, last = range c.Stream(t.Context(), low(endless)) {
			select {
			case <-resumed:
			case <-t.Context().Done():
			}
		}
		result <- last
	}()
	return func() error { close(resumed); return await(t, result) }
}

var (
	stallStream = stallSocket(fetchStream, endless)
	stallWhole  = stallSocket(fetchWhole, 3*rowsPerMiB)
)

func awaitStall(t *testing.T, g *gate.Gate) {
	t.Helper()
	eventually(t, "the reader counts as stalled", func() bool { return g.Stats().Memory.StalledBytes > 0 })
}

func TestStalledStreamHoldsNoPermitAndFewBlocks(t *testing.T) {
	for name, stall := range map[string]stall{"socket": stallStream, "loop": stallLoop} {
		t.Run(name, func(t *testing.T) {
			together(t, func(t *testing.T, start starter) {
				r := limitedRunner(t, gate.Limits{Permits: 1}, counting)
				srv := start(t, settings{scheduler: r, accept: acceptShrunk})
				stall(t, srv)
				awaitStall(t, r.Gate())
				stats := r.Gate().Stats()
				assert.Zero(t, stats.Permits.Inbound)
				assert.Less(t, stats.Memory.ActualBytes, int64(3<<20))
				requireRows(t, srv.connect(), fetchWhole, 100)
			})
		})
	}
}

func TestStalledReaderIsCutOff(t *testing.T) {
	for name, stall := range map[string]stall{"whole": stallWhole, "stream's socket": stallStream, "stream's loop": stallLoop} {
		t.Run(name, func(t *testing.T) {
			together(t, func(t *testing.T, start starter) {
				began := make(chan struct{}, 1)
				r := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
					began <- struct{}{}
					return counting(ctx, req, res)
				})
				srv := start(t, settings{scheduler: r, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: 400 * time.Millisecond}})
				readOn := stall(t, srv)
				await(t, began)
				awaitIdle(t, r.Gate())
				err := readOn()
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "rows for")
				requireRows(t, srv.connect(), fetchWhole, 1)
			})
		})
	}
}

func TestStalledLoopSparesItsClientsOtherCalls(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		h, stopped := newHoldingPoint(), make(chan struct{})
		r := limitedRunner(t, gate.Limits{Permits: 2}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			if req.Priority == sched.Low {
				defer close(stopped)
			}
			return h.handle(ctx, req, res)
		})
		c := start(t, settings{scheduler: r, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: time.Second}}).connect()
		bystander := h.hold(t, c, fetchWhole, 10)
		readOn := stallLoopOf(t, c)
		await(t, stopped)
		close(h.released)
		require.NoError(t, await(t, bystander))
		awaitIdle(t, r.Gate())
		assert.Error(t, readOn())
	})
}

func TestSlowButMovingReaderSurvives(t *testing.T) {
	const timeout, step, steps = 4 * time.Second, 256 << 10, 40
	together(t, func(t *testing.T, start starter) {
		srv := start(t, settings{scheduler: runner(t, counting), accept: acceptShrunk, limits: transport.Limits{WriteTimeout: timeout}})
		address := relay(t, srv, func(client io.Writer, server io.Reader) {
			for err := error(nil); err == nil; time.Sleep(timeout * 5 / 4 / steps) {
				_, err = io.CopyN(client, server, step)
			}
		})
		var results []<-chan error
		for _, fetch := range []fetcher{fetchWhole, fetchStream} {
			c, _ := srv.dial(address, 0)
			results = append(results, inBackground(t.Context(), c, fetch, rows(steps*step/rowBytes)))
		}
		for _, result := range results {
			assert.NoError(t, await(t, result))
		}
	})
}

func TestHighRequestShedsAStalledLowReader(t *testing.T) {
	memory := gate.Limits{Memory: 5 << 20}
	slot := gate.Limits{Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(1)}}}
	for name, tc := range map[string]struct {
		limits gate.Limits
		stall  stall
	}{
		"memory of a whole response": {memory, stallWhole},
		"memory of a stream":         {memory, stallLoop},
		"pool slot":                  {slot, stallStream},
	} {
		t.Run(name, func(t *testing.T) {
			together(t, func(t *testing.T, start starter) {
				r := limitedRunner(t, tc.limits, counting)
				srv := start(t, settings{scheduler: r, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: time.Hour}})
				readOn := tc.stall(t, srv)
				awaitStall(t, r.Gate())

				urgent := rows(10)
				urgent.Priority, urgent.MemoryEstimate = sched.High, 4<<20
				require.NoError(t, await(t, inBackground(t.Context(), srv.connect(), fetchWhole, urgent)))
				assert.EqualValues(t, 1, r.Gate().Stats().Shed)
				err := readOn()
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "rows for")
			})
		})
	}
}

// untilQuiet returns a counter's value once it has stopped growing.
func untilQuiet(counter *atomic.Int64) int64 {
	for last := int64(-1); ; time.Sleep(150 * time.Millisecond) {
		now := counter.Load()
		if now == last && now > 0 {
			return now
		}
		last = now
	}
}

// On gnet, each pause takes the connection off its loop and puts it back.
func TestPeerThatPipelinesAndNeverReadsIsSlowedAndLosesNothing(t *testing.T) {
	const requests, cycles = 6000, 3
	over(t, framed, func(t *testing.T, start starter) {
		var taken atomic.Int64
		srv := start(t, settings{scheduler: runner(t, counting), accept: acceptShrunk, intake: sched.Intake{
			Check: func(_ context.Context, _ sched.Peer, req *sched.Request) error {
				taken.Add(1)
				if req.ID%100 == 0 {
					return nil
				}
				return &longError{req.Query}
			},
		}})
		p, sent := srv.raw(t), make(chan error, 1)
		go func() {
			var frames []byte
			for id := 1; id <= requests; id++ {
				frames = append(frames, requestFrame(id, strings.Repeat("0", id%50)+"1")...)
			}
			_, err := p.Write(frames)
			sent <- err
		}()

		answered := make(map[int]bool)
		for cycle := range cycles {
			assert.Less(t, untilQuiet(&taken), int64(len(answered)+requests/cycles), "cycle %d", cycle)
			for range requests / cycles {
				got := p.receive()
				require.False(t, answered[got.id], "request %d was answered twice", got.id)
				answered[got.id] = true
				if got.id%100 == 0 {
					require.Equal(t, answer{id: got.id, rows: 1}, got)
				} else {
					require.ErrorContains(t, got.err, " "+strings.Repeat("0", got.id%50)+"1 ")
				}
			}
		}
		require.NoError(t, await(t, sent))
		assert.EqualValues(t, requests, taken.Load())
	})
}

// A longError fills socket buffers with few answers.
type longError struct{ query string }

func (e *longError) Error() string { return e.query + strings.Repeat(" ", 2<<10) }

func TestUnreadResponsesHoldBackTheHandlers(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		var begun atomic.Int64
		r := limitedRunner(t, gate.Limits{Permits: 1}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			begun.Add(1)
			return counting(ctx, req, res)
		})
		srv := start(t, settings{scheduler: r, accept: acceptShrunk})
		p := srv.raw(t)
		for id := range 100 {
			p.send(requestFrame(id, "1024"))
		}
		assert.Less(t, untilQuiet(&begun), int64(12))
		requireRows(t, srv.connect(), fetchWhole, 1)
		require.NoError(t, p.Close())
		awaitIdle(t, r.Gate())
	})
}

func TestServerClosesWhileAPeerIsBeingSlowed(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		var taken atomic.Int64
		srv := start(t, settings{scheduler: runner(t, counting), accept: acceptShrunk, intake: sched.Intake{
			Check: func(context.Context, sched.Peer, *sched.Request) error { taken.Add(1); return &longError{} },
		}})
		p := srv.raw(t)
		go func() {
			for err := error(nil); err == nil; {
				_, err = p.Write(requestFrame(1, strings.Repeat("0", 100)))
			}
		}()
		untilQuiet(&taken)
		srv.close()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		assert.NoError(t, srv.shutdown(ctx), "every connection has ended")
	})
}

// No call is left to time the write, yet gRPC still holds the pages.
func TestGRPCConnectionThatIsStuckAfterItsCallsEndedIsClosed(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		r, accepted := runner(t, counting), make(chan net.Conn, 1)
		srv := start(t, settings{scheduler: r, limits: transport.Limits{WriteTimeout: time.Second}, accept: func(l net.Listener) (net.Conn, error) {
			conn, err := acceptShrunk(l)
			if err == nil {
				accepted <- conn
			}
			return conn, err
		}})
		c, _ := stalledClient(t, srv)
		ctx, cancel := context.WithTimeout(t.Context(), 800*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, await(t, inBackground(ctx, c, fetchStream, rows(endless))), context.DeadlineExceeded)
		conn := await(t, accepted)
		eventually(t, "the connection is closed", func() bool { return conn.SetReadDeadline(time.Time{}) != nil })
	})
}
