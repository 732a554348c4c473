package conformance

import (
	"context"
	"io"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

func TestRequestsInFlightAreLimitedPerConnection(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		h := newHoldingPoint()
		srv := start(t, settings{scheduler: limitedRunner(t, gate.Limits{Permits: 4}, h.handle), limits: transport.Limits{MaxInFlight: 2}})
		c := srv.connect()
		first, second := h.hold(t, c, fetchWhole, 1), h.hold(t, c, fetchWhole, 2)
		_, err := fetchWhole(t.Context(), c, rows(3))
		require.ErrorIs(t, err, sched.ErrOverloaded)
		assert.ErrorContains(t, err, "2 requests in flight")
		if has(t, connections) { // otherwise the limit is the server's
			requireRows(t, srv.connect(), fetchWhole, 4)
		}

		close(h.released)
		require.NoError(t, await(t, first))
		require.NoError(t, await(t, second))
		if !has(t, wholeTables) { // a stream counts until its call has ended
			eventually(t, "there is room", func() bool { return await(t, inBackground(t.Context(), c, fetchWhole, rows(3))) == nil })
			return
		}
		requireRows(t, c, fetchWhole, 3)
	})
}

func TestConnectionsAreLimited(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		needs(t, connections)
		srv := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{MaxConnections: 1}})
		first, hangUpFirst := srv.dial(srv.address, 0)
		requireRows(t, first, fetch, 1)
		try := func() error {
			c, hangUp := srv.dial(srv.address, 0)
			defer hangUp()
			_, err := fetch(t.Context(), c, rows(1))
			return err
		}
		err := try()
		require.ErrorIs(t, err, sched.ErrOverloaded)
		assert.ErrorContains(t, err, "1 connections")
		requireRows(t, first, fetch, 1)

		hangUpFirst()
		eventually(t, "its place is free", func() bool { return try() == nil })
	})
}

func TestSilentConnectionsPastTheLimitAreClosed(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		needs(t, connections)
		srv := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{MaxConnections: 1, ReadTimeout: time.Second}})
		c := srv.connect()
		requireRows(t, c, fetchWhole, 1)
		var excess []net.Conn
		for range 80 {
			excess = append(excess, srv.socket(t))
		}
		for _, conn := range excess {
			_, err := io.Copy(io.Discard, conn)
			require.NoError(t, err)
		}
		requireRows(t, c, fetchWhole, 1)
	})
}

func TestRequestSizeLimitIsExact(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		for _, size := range []int{100, 100 << 10} {
			query := strings.Repeat("0", size) + "7"
			limit := len(requestFrame(1, query)) - len(prefix(0))
			p := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{MaxRequestBytes: limit}}).raw(t)
			p.send(append(requestFrame(1, "0"+query), requestFrame(2, query)...))
			refused := p.receive()
			assert.Equal(t, 1, refused.id)
			require.ErrorIs(t, refused.err, sched.ErrBadRequest)
			assert.ErrorContains(t, refused.err, "over the limit")
			assert.Equal(t, answer{id: 2, rows: 7}, p.receive())
		}
	})
}

func TestFramesMayArriveAByteAtATime(t *testing.T) {
	over(t, framed, func(t *testing.T, start starter) {
		p := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{MaxRequestBytes: 20}}).raw(t)
		for _, b := range append(requestFrame(1, "00000"), requestFrame(2, "3")...) {
			p.send([]byte{b})
			time.Sleep(100 * time.Microsecond)
		}
		require.ErrorContains(t, p.receive().err, "over the limit")
		assert.Equal(t, answer{id: 2, rows: 3}, p.receive())
	})
}

func TestBadFrameEndsItsConnectionAfterEarlierAnswers(t *testing.T) {
	oversized := requestFrame(0, strings.Repeat("0", 2<<10))
	copy(oversized, prefix(math.MaxUint32))
	for name, tc := range map[string]struct {
		sent []byte
		want string
	}{
		"half a length":       {[]byte{0, 0}, "not finished within"},
		"a length alone":      {prefix(15 << 20), "not finished within"},
		"a huge length alone": {prefix(math.MaxInt32), "over the limit"},
		"huge, with no id":    {oversized, "over the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			over(t, framed, func(t *testing.T, start starter) {
				p := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{ReadTimeout: 150 * time.Millisecond}}).raw(t)
				got := make(map[int]answer)
				assert.Less(t, allocatedBy(func() {
					p.send(append(requestFrame(1, "5"), tc.sent...))
					for range 2 {
						a := p.receive()
						got[a.id] = a
					}
					p.expectEnd()
				}), uint64(2<<20))
				assert.Equal(t, answer{id: 1, rows: 5}, got[1])
				require.ErrorIs(t, got[0].err, sched.ErrBadRequest)
				assert.ErrorContains(t, got[0].err, tc.want)
			})
		})
	}
}

func TestReadTimeoutSparesIdlePeersButNotTricklingOnes(t *testing.T) {
	const timeout = 150 * time.Millisecond
	over(t, framed, func(t *testing.T, start starter) {
		p := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{ReadTimeout: timeout}}).raw(t)
		for id := range 2 {
			time.Sleep(time.Duration(id) * timeout * 3 / 2)
			p.send(requestFrame(id, strings.Repeat("0", 100<<10)))
			require.Equal(t, answer{id: id}, p.receive())
		}
		p.send(prefix(1 << 20))
		go func() {
			for err := error(nil); err == nil; time.Sleep(timeout / 10) {
				_, err = p.Write([]byte{0})
			}
		}()
		assert.ErrorContains(t, p.receive().err, "not finished within")
	})
}

// openCall starts a gRPC call and sends no request. Its result waits for the call's status.
func openCall(ctx context.Context, t *testing.T, c client) func() error {
	stream, err := c.(*grpcstream.Client).Conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/tablewire.v1.QueryService/Submit")
	require.NoError(t, err)
	return func() error { return stream.RecvMsg(new(pb.ServerResponse)) }
}

func TestGRPCCallMustDeliverItsRequestInTime(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		c := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{ReadTimeout: 200 * time.Millisecond}}).connect()
		err := openCall(t.Context(), t, c)()
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		require.ErrorContains(t, err, "not finished within")
		requireRows(t, c, fetchWhole, 1)
	})
}

func TestGRPCCallsWithoutARequestCountAsInFlight(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		c := start(t, settings{scheduler: runner(t, counting), limits: transport.Limits{MaxInFlight: 1}}).connect()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := make(chan error, 3)
		for range 3 {
			wait := openCall(ctx, t, c)
			go func() { ended <- wait() }()
		}
		require.ErrorContains(t, await(t, ended), "1 requests in flight")
		_, err := fetchWhole(t.Context(), c, rows(1))
		assert.ErrorIs(t, err, sched.ErrOverloaded)
	})
}
