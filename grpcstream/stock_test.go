package grpcstream_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

const (
	ourMethod   = "/tablewire.v1.QueryService/Submit"
	pinotMethod = "/org.apache.pinot.common.proto.PinotQueryServer/Submit"
	rowCount    = 300_000
)

func serve(t *testing.T, options ...grpc.ServerOption) *grpc.ClientConn {
	databuffertest.CheckLeaks(t)
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}}).AppendColumns(datatable.Values(make([]int64, rowCount)))
	}), sched.Config{})
	require.NoError(t, err)
	server := grpc.NewServer(options...)
	require.NoError(t, (&grpcstream.Service{Scheduler: s, Logger: slog.New(slog.DiscardHandler)}).Register(server))
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// stockCall uses nothing but gRPC and the generated messages.
func stockCall(t *testing.T, conn *grpc.ClientConn, method string, keys map[string]string, options ...grpc.CallOption) (types []string, rows int, err error) {
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, method, options...)
	require.NoError(t, err)
	require.NoError(t, stream.SendMsg(&pb.ServerRequest{Metadata: keys}))
	require.NoError(t, stream.CloseSend())
	for {
		var response pb.ServerResponse
		if err := stream.RecvMsg(&response); err != nil {
			return types, rows, err
		}
		table, err := datatable.Decode(databuffer.Wrap(response.GetPayload()))
		require.NoError(t, err)
		types, rows = append(types, response.GetMetadata()["responseType"]), rows+table.Rows()
		table.Release()
	}
}

func TestStockClient(t *testing.T) {
	conn := serve(t, grpcstream.ServerOption())
	for _, method := range []string{ourMethod, pinotMethod} {
		types, rows, err := stockCall(t, conn, method, nil)
		require.ErrorIs(t, err, io.EOF)
		assert.Equal(t, []string{"nonStreaming"}, types)
		assert.Equal(t, rowCount, rows)

		types, rows, err = stockCall(t, conn, method, map[string]string{"enableStreaming": "TRUE"}, grpc.UseCompressor(gzip.Name))
		require.ErrorIs(t, err, io.EOF)
		assert.Equal(t, []string{"data", "data", "data", "metadata"}, types)
		assert.Equal(t, rowCount, rows)
	}
	_, _, err := stockCall(t, conn, ourMethod, map[string]string{"requestId": "seven"})
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
}

func TestOtherServicesKeepWorking(t *testing.T) {
	reply, err := grpc_health_v1.NewHealthClient(serve(t, grpcstream.ServerOption())).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	require.NoError(t, err)
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, reply.GetStatus())
}

func TestMissingServerOptionIsAnErrorNotAnEmptyResult(t *testing.T) {
	_, err := (&grpcstream.Client{Conn: serve(t)}).Query(t.Context(), new(sched.Request))
	assert.ErrorContains(t, err, "grpcstream.Message")
}

type panickingStream struct{ grpc.ServerStream }

func (panickingStream) SendMsg(any) error { panic("secret") }

// The service sends on a goroutine of its own, where no interceptor can recover.
func TestPanicInAnInterceptorFailsOnlyItsCall(t *testing.T) {
	client := &grpcstream.Client{Conn: serve(t, grpcstream.ServerOption(), grpc.StreamInterceptor(
		func(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return handler(srv, panickingStream{stream})
		}))}
	_, err := client.Query(t.Context(), new(sched.Request))
	require.ErrorIs(t, err, sched.ErrInternal)
	assert.NotContains(t, err.Error(), "secret")
	for _, err = range client.Stream(t.Context(), new(sched.Request)) {
		require.ErrorIs(t, err, sched.ErrInternal)
	}
}
