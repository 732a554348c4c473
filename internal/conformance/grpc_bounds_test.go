package conformance

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

func dialGRPC(t *testing.T, address string, options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func withGzip() grpc.DialOption { return grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)) }

func TestCallThatAsksForGzipStaysChargedAndTimed(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		r, reports := observedRunner(t, counting)
		srv := start(t, settings{scheduler: r, limits: transport.Limits{WriteTimeout: 1500 * time.Millisecond}})
		conn := dialGRPC(t, srv.address, withGzip(), grpc.WithStaticStreamWindowSize(64<<10))
		requireRows(t, &grpcstream.Client{Conn: conn}, fetchStream, 3*rowsPerMiB)
		assert.False(t, await(t, reports).Dropped)

		unread, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/tablewire.v1.QueryService/Submit")
		require.NoError(t, err)
		require.NoError(t, unread.SendMsg(&pb.ServerRequest{Sql: rows(4 * rowsPerMiB).Query}))
		require.NoError(t, unread.CloseSend())
		awaitStall(t, r.Gate())
		assert.Greater(t, r.Gate().Stats().Memory.InUseBytes, int64(4<<20))
		assert.True(t, await(t, reports).Dropped)
	})
}

func TestServerThatAlwaysCompressesStillAnswers(t *testing.T) {
	checkLeaks(t)
	type wrapped struct{ grpc.ServerStream }
	server := grpc.NewServer(grpcstream.ServerOption(), grpc.RPCCompressor(grpc.NewGZIPCompressor()), //nolint:staticcheck // users may have it
		grpc.StreamInterceptor(func(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			return next(srv, wrapped{stream})
		}))
	require.NoError(t, grpcstream.Register(server, runner(t, counting)))
	listener := listen(t, "")
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	requireRows(t, &grpcstream.Client{Conn: dialGRPC(t, listener.Addr().String(), withGzip())}, fetchWhole, 100)
}

// A proxiedConn learns its peer's address from a header, which may never come.
type proxiedConn struct {
	net.Conn
	asked, header chan struct{}
}

func (c proxiedConn) RemoteAddr() net.Addr {
	close(c.asked)
	<-c.header
	return c.Conn.RemoteAddr()
}

func TestSilentConnectionBehindAProxyHoldsUpNoOther(t *testing.T) {
	over(t, []string{"tcp", "grpc"}, func(t *testing.T, start starter) {
		var accepted atomic.Int64
		asked, header := make(chan struct{}), make(chan struct{})
		defer close(header)
		srv := start(t, settings{scheduler: runner(t, counting), accept: func(listener net.Listener) (net.Conn, error) {
			conn, err := listener.Accept()
			if err == nil && accepted.Add(1) == 1 {
				conn = proxiedConn{conn, asked, header}
			}
			return conn, err
		}})
		srv.socket(t)
		await(t, asked)
		require.NoError(t, await(t, inBackground(t.Context(), srv.connect(), fetchWhole, rows(1))))
	})
}

func TestCallsUnderServeHTTPAreLimitedPerConnection(t *testing.T) {
	checkLeaks(t)
	began, proceed := make(chan struct{}, 2), make(chan struct{})
	server := grpc.NewServer(grpcstream.ServerOption())
	require.NoError(t, (&grpcstream.Service{MaxInFlight: 1, Scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		if req.Query == "2" {
			began <- struct{}{}
			_ = res.Yield(func() error { <-proceed; return nil })
		}
		return counting(ctx, req, res)
	})}).Register(server))
	web := httptest.NewUnstartedServer(server)
	web.Config.Protocols = new(http.Protocols)
	web.Config.Protocols.SetUnencryptedHTTP2(true)
	web.Start()
	t.Cleanup(web.Close)

	c := &grpcstream.Client{Conn: dialGRPC(t, web.Listener.Addr().String())}
	first := inBackground(t.Context(), c, fetchWhole, rows(2))
	await(t, began)
	_, err := fetchWhole(t.Context(), c, rows(1))
	assert.ErrorIs(t, err, sched.ErrOverloaded)
	requireRows(t, &grpcstream.Client{Conn: dialGRPC(t, web.Listener.Addr().String())}, fetchWhole, 1)
	close(proceed)
	require.NoError(t, await(t, first))
}
