package conformance

import (
	"context"
	"io"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A holdingPoint keeps the requests of the group "held" in their handler.
type holdingPoint struct{ began, released chan struct{} }

func newHoldingPoint() holdingPoint {
	return holdingPoint{make(chan struct{}, 16), make(chan struct{})}
}

func (h holdingPoint) handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	if req.Group == "held" {
		h.began <- struct{}{}
		select {
		case <-h.released:
		case <-ctx.Done():
		}
	}
	err := counting(ctx, req, res)
	if req.Group == "panic" {
		panic("boom")
	}
	return err
}

// hold returns once the request is running.
func (h holdingPoint) hold(t *testing.T, c client, fetch fetcher, count int64) <-chan error {
	req := rows(count)
	req.Group = "held"
	result := inBackground(t.Context(), c, fetch, req)
	await(t, h.began)
	return result
}

func TestOneFailureSparesTheRestOfItsConnection(t *testing.T) {
	huge := strings.Repeat("0", 1<<20)
	failures := []struct {
		req  sched.Request
		want error
	}{
		{sched.Request{Query: "1500", MaxResponseBytes: 1 << 20}, datatable.ErrTooLarge},
		{sched.Request{Query: "1500", Group: "panic"}, sched.ErrInternal},
		{sched.Request{Query: "1500", Pool: "small"}, sched.ErrResourceLimit},
		{sched.Request{Query: huge}, sched.ErrBadRequest},
		{sched.Request{Query: "1", Options: map[string]string{"a": huge, "z": huge}}, sched.ErrBadRequest},
	}
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		h := newHoldingPoint()
		limits := gate.Limits{Permits: 4, Pools: map[string]gate.Pool{"small": {MaxRequestMemory: 3 << 20}}}
		r := limitedRunner(t, limits, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			if req.Pool == "small" {
				scratch := databuffer.Writer{Account: databuffer.AccountFrom(ctx)}
				defer scratch.Release()
				_, err := scratch.Write(make([]byte, 4<<20))
				return err
			}
			return h.handle(ctx, req, res)
		})
		c := start(t, settings{scheduler: r, limits: transport.Limits{MaxRequestBytes: 64 << 10}}).connect()
		bystander := h.hold(t, c, fetch, 100)
		for i, failure := range failures {
			if failure.req.Options != nil && !has(t, requestMessage) { // gRPC and net/http limit headers themselves
				continue
			}
			_, err := fetch(t.Context(), c, &failure.req)
			require.ErrorIs(t, err, failure.want, "failure %d", i)
			requireRows(t, c, fetch, 1)
		}
		close(h.released)
		assert.NoError(t, await(t, bystander))
	})
}

func TestTableOverTheClientsLimitFailsAlone(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		needs(t, ownClient)
		h := newHoldingPoint()
		srv := start(t, settings{scheduler: limitedRunner(t, gate.Limits{Permits: 2}, h.handle)})
		c, _ := srv.dial(srv.address, 100<<10)
		bystander := h.hold(t, c, fetch, 50)
		_, err := fetch(t.Context(), c, rows(200))
		require.ErrorIs(t, err, datatable.ErrTooLarge)
		close(h.released)
		assert.NoError(t, await(t, bystander))
	})
}

func TestConnectionCutAtAnyByteIsAnError(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		g, err := gate.New(gate.Config{})
		require.NoError(t, err)
		r, err := sched.New(sched.HandlerFunc(counting), sched.Config{Gate: g, BlockBytes: 16 << 10})
		require.NoError(t, err)
		srv := start(t, settings{scheduler: r})
		var cutAt atomic.Int64
		address := relay(t, srv, func(client io.Writer, server io.Reader) { _, _ = io.CopyN(client, server, cutAt.Load()) })
		for at := int64(0); at < 64*rowBytes; at += 1 + at*2/3 {
			cutAt.Store(at)
			c, hangUp := srv.dial(address, 0)
			_, err := fetch(t.Context(), c, rows(64))
			require.Error(t, err, "cut at byte %d", at)
			hangUp()
		}
		awaitIdle(t, g)
	})
}

func TestStreamCutBetweenBlocksIsAnError(t *testing.T) {
	over(t, []string{"tcp", "gnet"}, func(t *testing.T, start starter) {
		srv := start(t, settings{scheduler: runner(t, counting)})
		c, _ := srv.dial(relay(t, srv, func(client io.Writer, server io.Reader) {
			if block, err := transport.ReadFrame(server, 1<<20, nil); err == nil {
				defer block.Release()
				_ = transport.WriteFrame(client, block)
			}
		}), 0)
		got, err := fetchStream(t.Context(), c, rows(10))
		assert.EqualValues(t, 10, got.rows, "only the closing table is missing")
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestDisconnectOrDeadlineAtAnyMomentStopsTheHandler(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		r := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			_ = counting(ctx, req, res) // the context has any error too
			<-ctx.Done()
			return ctx.Err()
		})
		srv := start(t, settings{scheduler: r})
		for delay := 50 * time.Microsecond; delay < 30*time.Millisecond; delay *= 2 {
			c, hangUp := srv.dial(srv.address, 0)
			ctx, cancel := context.WithTimeout(t.Context(), delay)
			_, err := fetch(ctx, c, rows(2*rowsPerMiB))
			cancel()
			require.ErrorIs(t, err, context.DeadlineExceeded)

			time.AfterFunc(delay, hangUp)
			_, err = fetch(t.Context(), c, rows(2*rowsPerMiB))
			require.Error(t, err)
		}
		awaitIdle(t, r.Gate())
	})
}

// allocatedBy counts both ends, since both are in this process.
func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// lyingServer answers with a frame that claims 512 MiB, of which it sends one.
func lyingServer(t *testing.T, thenClose bool) *transport.Client {
	listener := listen(t, "")
	t.Cleanup(func() { _ = listener.Close() })
	start := append(prefix(512<<20), make([]byte, 1<<20)...)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		if request, err := transport.ReadFrame(conn, 1<<10, nil); err == nil {
			request.Release()
		}
		_, _ = conn.Write(start)
		if thenClose {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
		_, _ = io.Copy(io.Discard, conn)
	}()
	c := &transport.Client{Address: listener.Addr().String()}
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestResponseLengthAloneAllocatesNothing(t *testing.T) {
	checkLeaks(t)
	for _, fetch := range []fetcher{fetchWhole, fetchStream} {
		c := lyingServer(t, true)
		assert.Less(t, allocatedBy(func() {
			_, err := fetch(t.Context(), c, rows(1))
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		}), uint64(4<<20))
	}
}

func TestStreamIsChargedAsItsBytesArrive(t *testing.T) {
	checkLeaks(t)
	budget := &databuffer.Budget{Limit: 512 << 10}
	result := inBackground(databuffer.WithAccount(t.Context(), budget), lyingServer(t, false), fetchStream, rows(1))
	require.ErrorIs(t, await(t, result), databuffer.ErrOverBudget)
	assert.Zero(t, budget.InUse())
}

func TestStreamIsChargedForOneBlockAtATime(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, ownClient)
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		budget := &databuffer.Budget{Limit: 5 << 20 / 4}
		for range 2 {
			require.NoError(t, await(t, inBackground(databuffer.WithAccount(t.Context(), budget), c, fetchStream, rows(3*rowsPerMiB))))
		}
		assert.Zero(t, budget.InUse())
		requireRows(t, c, fetchStream, 1)
	})
}
