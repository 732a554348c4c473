package conformance

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A budgeted server runs one request at a time. When the test ends, its budget must be empty.
type budgeted struct {
	*server
	holdingPoint
	t      *testing.T
	budget *transport.RequestBudget
	runner *sched.Runner
}

func startBudgeted(t *testing.T, start starter, limit int64, s settings) *budgeted {
	b := &budgeted{holdingPoint: newHoldingPoint(), t: t, budget: &transport.RequestBudget{Limit: limit}}
	t.Cleanup(b.awaitEmpty)
	b.runner = limitedRunner(t, gate.Limits{Permits: 1, Pools: map[string]gate.Pool{"default": {MaxQueued: new(1000)}}}, b.handle)
	s.scheduler, s.limits.RequestBudget = b.runner, b.budget
	b.server = start(t, s)
	return b
}

func (b *budgeted) awaitEmpty() {
	eventually(b.t, "the budget is empty", func() bool { return b.budget.InUse() == 0 })
}

// offer returns once req is waiting at the gate, or with its refusal.
func (b *budgeted) offer(ctx context.Context, c client, req *sched.Request) (result <-chan error, refusal error) {
	before := len(b.runner.Gate().Requests())
	result = inBackground(ctx, c, fetchWhole, req)
	eventually(b.t, "it waits or is refused", func() bool { return len(result) > 0 || len(b.runner.Gate().Requests()) > before })
	if len(result) > 0 {
		return nil, <-result
	}
	return result, nil
}

// fill offers copies of req until one is refused for want of room.
func (b *budgeted) fill(c client, req sched.Request, most int) (waiting []<-chan error) {
	for {
		result, refusal := b.offer(b.t.Context(), c, new(req))
		if result == nil {
			require.ErrorIs(b.t, refusal, sched.ErrOverloaded)
			require.ErrorContains(b.t, refusal, "limit of "+strconv.FormatInt(b.budget.Limit, 10))
			return waiting
		}
		waiting = append(waiting, result)
		require.LessOrEqual(b.t, len(waiting), most, "too many were admitted")
	}
}

func (b *budgeted) finish(results ...<-chan error) {
	close(b.released)
	for _, result := range results {
		require.NoError(b.t, await(b.t, result))
	}
}

func padded(size int, priority sched.Priority) sched.Request {
	return sched.Request{Query: "1", Priority: priority, Segments: []string{strings.Repeat("x", size)}}
}

func TestRequestBudgetKeepsRoomForSmallAndHighRequests(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		c := b.connect()
		all := []<-chan error{b.hold(t, c, fetchWhole, 1)}
		for _, next := range []struct {
			req         sched.Request
			least, most int
		}{
			{padded(250<<10, sched.High), 3, 3},
			{padded(20<<10, sched.Normal), 5, 7},
			{padded(10, sched.Normal), 1, 21},
			{padded(10<<10, sched.High), 4, 6},
			{padded(10, sched.High), 0, 12},
		} {
			waiting := b.fill(c, next.req, next.most)
			assert.GreaterOrEqual(t, len(waiting), next.least)
			all = append(all, waiting...)
		}
		assert.LessOrEqual(t, b.budget.InUse(), b.budget.Limit)
		b.finish(all...) // on the connection that had the refusals
	})
}

func TestRequestBudgetAlwaysAdmitsOne(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		c, huge := b.connect(), padded(3<<20, sched.Normal)
		held := b.hold(t, c, fetchWhole, 1)
		waiting := b.fill(c, huge, 1)
		require.Len(t, waiting, 1)
		small, err := b.offer(t.Context(), c, rows(2))
		require.NoError(t, err)
		b.finish(held, waiting[0], small)
		for range 10 {
			require.NoError(t, await(t, inBackground(t.Context(), c, fetchWhole, &huge)))
		}
	})
}

func TestRequestBudgetCountsWhatIsDecoded(t *testing.T) {
	options := make(map[string]string)
	for i := range 4000 {
		options[strconv.Itoa(i)] = ""
	}
	overEach(t, func(t *testing.T, start starter) {
		for _, req := range []sched.Request{{Query: "1", Options: options}, {Query: "1", Segments: make([]string, 20000)}} {
			if req.Segments != nil && !has(t, requestMessage) {
				continue
			}
			b := startBudgeted(t, start, 1<<20, settings{}) // each is some 40 KB on the wire, and 320 KB decoded
			c := b.connect()
			held := b.hold(t, c, fetchWhole, 1)
			b.finish(append(b.fill(c, req, 2), held)...)
		}
	})
}

func TestRequestBudgetCountsCompressedRequestsInFull(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		conn, err := grpc.NewClient(b.address, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
		require.NoError(t, err)
		defer conn.Close()
		c := &grpcstream.Client{Conn: conn}
		held := b.hold(t, c, fetchWhole, 1)
		b.finish(append(b.fill(c, padded(300<<10, sched.Normal), 2), held)...)
	})
}

func TestRequestBudgetIsSharedBetweenServers(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		other := startTCP(t, settings{scheduler: b.runner, limits: transport.Limits{RequestBudget: b.budget}})
		held := b.hold(t, b.connect(), fetchWhole, 1)
		waiting := b.fill(b.connect(), padded(300<<10, sched.Normal), 2)
		b.fill(other.connect(), padded(300<<10, sched.Normal), 0)
		b.finish(append(waiting, held)...)
	})
}

func TestRequestBudgetIsGivenBack(t *testing.T) {
	check := func(_ context.Context, _ sched.Peer, req *sched.Request) error {
		switch req.Group {
		case "broken check":
			panic("boom")
		case "denied":
			return errors.New("no")
		}
		return nil
	}
	overEach(t, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 8<<20, settings{intake: sched.Intake{Check: check}})
		c, req := b.connect(), padded(200<<10, sched.Normal)
		for _, change := range []func(*sched.Request){
			func(r *sched.Request) { r.Group = "broken check" },
			func(r *sched.Request) { r.Group = "denied" },
			func(r *sched.Request) { r.Group = "panic" },
			func(r *sched.Request) { r.Group, r.Timeout = "held", 20*time.Millisecond },
			func(r *sched.Request) { r.Pool = "absent" },
			func(r *sched.Request) { r.Options = map[string]string{malformedKey(t): "unknown"} },
		} {
			failing := req
			change(&failing)
			require.Error(t, await(t, inBackground(t.Context(), c, fetchStream, &failing)))
			b.awaitEmpty()
		}

		for len(b.began) > 0 {
			<-b.began
		}
		b.hold(t, c, fetchWhole, 1)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		leaver, hangUp := b.dial(b.address, 0)
		for _, end := range []func(){hangUp, cancel, b.close} {
			_, err := b.offer(ctx, leaver, &req)
			require.NoError(t, err)
			require.Greater(t, b.budget.InUse(), int64(200<<10))
			end()
			eventually(t, "its bytes are back", func() bool { return b.budget.InUse() < 100<<10 && len(b.runner.Gate().Requests()) <= 1 })
			leaver = c
			if ctx.Err() != nil {
				ctx = t.Context()
			}
		}
	})
}

// stuckSender returns a client of whose bytes only the first few reach the server, and what disconnects it.
func stuckSender(t *testing.T, srv *server, bytes int64) (client, func()) {
	listener := listen(t, "")
	far := srv.socket(t)
	hangUp := func() { _, _ = listener.Close(), far.Close() }
	t.Cleanup(hangUp)
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		client, server := struct{ io.ReadWriter }{near}, struct{ io.ReadWriter }{far} // see relay
		go func() {
			_, _ = io.CopyN(server, client, bytes)
			_, _ = io.Copy(io.Discard, client)
		}()
		_, _ = io.Copy(client, server)
	}()
	c, _ := srv.dial(listener.Addr().String(), 0)
	return c, hangUp
}

func TestRequestBudgetCountsWhatIsStillArriving(t *testing.T) {
	over(t, []string{"tcp", "tls", "gnet", "grpc"}, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 2<<20, settings{})
		req := padded(1<<20, sched.Normal)
		stuck, hangUp := stuckSender(t, b.server, 1000<<10)
		inBackground(t.Context(), stuck, fetchWhole, &req)
		eventually(t, "its bytes are charged", func() bool { return b.budget.InUse() > 850<<10 })

		second, _ := stuckSender(t, b.server, 1000<<10)
		require.ErrorIs(t, await(t, inBackground(t.Context(), second, fetchWhole, &req)), sched.ErrOverloaded)
		requireRows(t, b.connect(), fetchWhole, 3)

		hangUp()
		b.awaitEmpty()
		require.NoError(t, await(t, inBackground(t.Context(), b.connect(), fetchWhole, &req)))
	})
}

func TestGRPCRequestsThatArriveTogetherDoNotAllFail(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		c, req := b.connect(), padded(3<<20, sched.Normal)
		var results []<-chan error
		for range 8 {
			results = append(results, inBackground(t.Context(), c, fetchWhole, &req))
		}
		answered := 0
		for _, result := range results {
			if err := await(t, result); err == nil {
				answered++
			} else {
				require.ErrorIs(t, err, sched.ErrOverloaded)
			}
		}
		assert.Positive(t, answered)
	})
}

func TestAnnouncedLengthsTakeNoRoom(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{})
		for range 8 {
			b.raw(t).send(slices.Concat(prefix(15<<20), make([]byte, 5<<10)))
		}
		eventually(t, "all are charged", func() bool { return b.budget.InUse() >= 8*5<<10 })
		assert.Less(t, b.budget.InUse(), int64(100<<10))
		require.NoError(t, await(t, inBackground(t.Context(), b.connect(), fetchWhole, new(padded(15<<20, sched.Normal)))))
	})
}

func TestLateFrameGivesBackItsRoomWhileItsConnectionLasts(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		b := startBudgeted(t, start, 1<<20, settings{limits: transport.Limits{ReadTimeout: 300 * time.Millisecond}})
		held := b.hold(t, b.connect(), fetchWhole, 1)
		p := b.raw(t)
		p.send(slices.Concat(requestFrame(1, "5"), prefix(500<<10), make([]byte, 400<<10)))
		require.ErrorContains(t, p.receive().err, "not finished within")
		eventually(t, "its bytes are back", func() bool { return b.budget.InUse() < 10<<10 })
		b.finish(held)
		assert.Equal(t, answer{id: 1, rows: 5}, p.receive())
	})
}
