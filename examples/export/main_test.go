package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/examples/export/exportpb"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	rowBytes     = 128
	rowsPerChunk = 1 << 20 / rowBytes
	endless      = math.MaxInt64
)

func row(id int64) []byte { return fmt.Appendf(nil, "%015d,%s\n", id, remark) }

func newExporter(t *testing.T, limits gate.Limits) *grpcstream.Exporter {
	databuffertest.CheckLeaks(t)
	g, err := gate.New(gate.Config{Limits: limits})
	require.NoError(t, err)
	t.Cleanup(func() { awaitRequests(t, g, 0) })
	return &grpcstream.Exporter{Gate: g, Logger: slog.New(slog.DiscardHandler)}
}

// awaitRequests waits until n requests wait, run or hold memory.
func awaitRequests(t *testing.T, g *gate.Gate, n int) {
	require.Eventually(t, func() bool { return len(g.Requests()) == n }, 20*time.Second, time.Millisecond)
}

func serve(t *testing.T, exporter *grpcstream.Exporter, options ...grpc.ServerOption) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := newServer(exporter, options...)
	go func() { _ = server.Serve(exporter.Listener(listener)) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func connect(t *testing.T, address string, options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func dial(t *testing.T, address string) exportpb.ReportsClient {
	return exportpb.NewReportsClient(connect(t, address))
}

// stall begins an endless export, reads one chunk, and then no more.
func stall(ctx context.Context, t *testing.T, address string) (*grpc.ClientConn, grpc.ServerStreamingClient[exportpb.Chunk]) {
	conn := connect(t, address, grpc.WithStaticStreamWindowSize(64<<10))
	stream, err := exportpb.NewReportsClient(conn).Export(ctx, &exportpb.Req{Rows: endless})
	require.NoError(t, err)
	_, err = stream.Recv()
	require.NoError(t, err)
	return conn, stream
}

func fetch(t *testing.T, address string, rows int64, options ...grpc.CallOption) (chunks [][]byte, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // less than the write timeout
	defer cancel()
	stream, err := dial(t, address).Export(ctx, &exportpb.Req{Rows: rows}, options...)
	require.NoError(t, err)
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return chunks, nil
		} else if err != nil {
			return chunks, err
		}
		assert.Equal(t, "text/csv", chunk.GetContentType())
		chunks = append(chunks, chunk.GetData())
	}
}

func requireReport(t *testing.T, address string, rows int64, options ...grpc.CallOption) {
	t.Helper()
	var want []byte
	for id := range rows {
		want = append(want, row(id)...)
	}
	chunks, err := fetch(t, address, rows, options...)
	require.NoError(t, err)
	require.Len(t, chunks, int(rows+rowsPerChunk-1)/rowsPerChunk)
	require.True(t, bytes.Equal(want, bytes.Join(chunks, nil)), "the bytes differ")
}

func TestAStockClientGetsTheExactBytes(t *testing.T) {
	// One chunk is all the memory that an export needs.
	address := serve(t, newExporter(t, gate.Limits{Memory: 1<<20 + 16<<10}), grpcstream.ServerOption())
	for _, rows := range []int64{0, 1, rowsPerChunk - 1, rowsPerChunk, rowsPerChunk + 1, 3*rowsPerChunk + 7} {
		requireReport(t, address, rows)
	}
	requireReport(t, address, rowsPerChunk+1, grpc.UseCompressor(gzip.Name))
}

func TestFourStalledClientsOnFourPermitsDoNotStopAFifth(t *testing.T) {
	exporter := newExporter(t, gate.Limits{Permits: 4})
	address := serve(t, exporter, grpcstream.ServerOption())
	for range 4 {
		stall(t.Context(), t, address)
	}
	requireReport(t, address, 3*rowsPerChunk)
	awaitRequests(t, exporter.Gate, 4)
}

func TestAClientThatGoesFreesItsRequest(t *testing.T) {
	exporter := newExporter(t, gate.Limits{})
	address := serve(t, exporter, grpcstream.ServerOption())
	for range 5 {
		conn, _ := stall(t.Context(), t, address)
		require.NoError(t, conn.Close())
		awaitRequests(t, exporter.Gate, 0)

		ctx, cancel := context.WithCancel(t.Context())
		stall(ctx, t, address)
		cancel()
		awaitRequests(t, exporter.Gate, 0)
	}
}

func TestAStuckClientIsCutOff(t *testing.T) {
	exporter := newExporter(t, gate.Limits{})
	exporter.WriteTimeout = time.Second
	_, stream := stall(t.Context(), t, serve(t, exporter, grpcstream.ServerOption()))
	awaitRequests(t, exporter.Gate, 0)
	var err error
	for err == nil {
		_, err = stream.Recv()
	}
	assert.Equal(t, codes.Unavailable, status.Code(err), err)
}

func TestStatuses(t *testing.T) {
	pool := func(p gate.Pool) gate.Limits { return gate.Limits{Pools: map[string]gate.Pool{gate.DefaultPool: p}} }
	codec := []grpc.ServerOption{grpcstream.ServerOption()}
	for _, c := range []struct {
		name    string
		limits  gate.Limits
		options []grpc.ServerOption
		rows    int64
		code    codes.Code
		message string
	}{
		{"the service's own", gate.Limits{}, codec, -1, codes.InvalidArgument, "^rows cannot be negative"},
		{"disabled pool", pool(gate.Pool{MaxRunning: new(0)}), codec, 1, codes.FailedPrecondition, "^rejected: "},
		{"chunk over the memory limit", pool(gate.Pool{MaxRequestMemory: 1 << 19}), codec, endless, codes.ResourceExhausted, "^resource_limit: "},
		{"chunk over gRPC's limit", gate.Limits{}, append(codec, grpc.MaxSendMsgSize(1<<19)), endless, codes.ResourceExhausted, "larger than max"},
		{"no codec", gate.Limits{}, nil, 1, codes.Internal, `^grpc: error while marshaling: .*grpcstream\.Message`},
	} {
		t.Run(c.name, func(t *testing.T) {
			chunks, err := fetch(t, serve(t, newExporter(t, c.limits), c.options...), c.rows)
			assert.Empty(t, chunks)
			assert.Equal(t, c.code, status.Code(err))
			assert.Regexp(t, c.message, status.Convert(err).Message())
		})
	}
	t.Run("full queue", func(t *testing.T) {
		address := serve(t, newExporter(t, pool(gate.Pool{MaxRunning: new(1), MaxQueued: new(0)})), codec...)
		stall(t.Context(), t, address)
		_, err := fetch(t, address, 1)
		assert.Equal(t, codes.Unavailable, status.Code(err))
		assert.Regexp(t, "^overloaded: ", status.Convert(err).Message())
	})
}

// Like generated codecs, these two know only the service's own messages.
type oldCodec struct{ decoded atomic.Int32 }

func (*oldCodec) Name() string                  { return "proto" }
func (*oldCodec) Marshal(v any) ([]byte, error) { return proto.Marshal(v.(*exportpb.Chunk)) }

func (c *oldCodec) Unmarshal(data []byte, v any) error {
	c.decoded.Add(1)
	return proto.Unmarshal(data, v.(*exportpb.Req))
}

type newCodec struct{ *oldCodec }

var _ encoding.CodecV2 = newCodec{}

func (c newCodec) Marshal(v any) (mem.BufferSlice, error) {
	data, err := c.oldCodec.Marshal(v)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (c newCodec) Unmarshal(data mem.BufferSlice, v any) error {
	return c.oldCodec.Unmarshal(data.Materialize(), v)
}

func TestAWrappedCodecKeepsTheOtherMessages(t *testing.T) {
	inner := new(oldCodec)
	for name, option := range map[string]grpc.ServerOption{"v1": grpcstream.WrapLegacyCodec(inner), "v2": grpcstream.WrapCodec(newCodec{inner})} {
		t.Run(name, func(t *testing.T) {
			inner.decoded.Store(0)
			// This interceptor sends an ordinary message ahead of the export's.
			greet := grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
				return errors.Join(stream.SendMsg(&exportpb.Chunk{ContentType: "text/csv", Data: []byte("id,remark\n")}), next(service, stream))
			})
			chunks, err := fetch(t, serve(t, newExporter(t, gate.Limits{}), option, greet), 1)
			require.NoError(t, err)
			assert.Equal(t, [][]byte{[]byte("id,remark\n"), row(0)}, chunks)
			assert.EqualValues(t, 1, inner.decoded.Load())
		})
	}
}

type watchedStream struct {
	grpc.ServerStream
	see func(message any) error
}

func (s watchedStream) SendMsg(message any) error {
	if err := s.see(message); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

func onSend(see func(message any) error) grpc.ServerOption {
	return grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		return next(service, watchedStream{stream, see})
	})
}

func TestInterceptorsSeeAMessageAroundTheChunk(t *testing.T) {
	var sent atomic.Int64
	address := serve(t, newExporter(t, gate.Limits{}), grpcstream.ServerOption(), onSend(func(message any) error {
		m := message.(*grpcstream.Message)
		assert.True(t, proto.Equal(&exportpb.Chunk{ContentType: "text/csv"}, m.Envelope))
		sent.Add(int64(m.Payload.Len()))
		return nil
	}))
	requireReport(t, address, rowsPerChunk+5)
	assert.EqualValues(t, (rowsPerChunk+5)*rowBytes, sent.Load())
}

func TestAnInterceptorCanFailAnExport(t *testing.T) {
	for _, c := range []struct {
		see     func(any) error
		code    codes.Code
		message string
	}{
		{func(any) error { return status.Error(codes.ResourceExhausted, "over quota") }, codes.ResourceExhausted, "over quota"},
		{func(any) error { return status.Error(codes.Internal, "no audit log") }, codes.Internal, "no audit log"},
		{func(any) error { return errors.New("no status") }, codes.Unknown, "no status"},
		{func(m any) error { _ = m.(proto.Message); return nil }, codes.Internal, "internal: SendMsg panicked"},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, err := fetch(t, serve(t, newExporter(t, gate.Limits{}), grpcstream.ServerOption(), onSend(c.see)), endless)
			assert.Equal(t, c.code, status.Code(err))
			assert.Equal(t, c.message, status.Convert(err).Message())
		})
	}
}
