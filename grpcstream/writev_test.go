package grpcstream_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

// A tappedListener shows what the server writes, before that goes on.
type tappedListener struct {
	net.Listener
	tap func(p []byte)
}

type tappedConn struct {
	net.Conn
	tap func(p []byte)
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if _, inMemory := l.Listener.(*bufconn.Listener); inMemory {
		conn = addressedConn{conn, new(net.TCPAddr)}
	}
	return tappedConn{conn, l.tap}, err
}

func (c tappedConn) Write(p []byte) (int, error) {
	c.tap(p)
	return c.Conn.Write(p)
}

// serveWritev serves handler, and another service that answers any call with messages of one repeated byte.
// The listener is wrapped twice, as for two services of ours.
func serveWritev(t *testing.T, listener tappedListener, handler sched.HandlerFunc) (*grpc.Server, *grpc.ClientConn) {
	runner, err := sched.New(handler, sched.Config{})
	require.NoError(t, err)
	server := grpc.NewServer(grpcstream.ServerOption(), grpcstream.WritevOption(), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) (err error) {
		for i := 0; i < otherMessages && err == nil; i++ {
			err = stream.SendMsg(wrapperspb.Bytes(otherMessage(i)))
		}
		return err
	}))
	service := &grpcstream.Service{Scheduler: runner}
	require.NoError(t, service.Register(server))
	go func() {
		_ = server.Serve(new(grpcstream.Exporter).Listener(service.Listener(listener)))
	}()
	t.Cleanup(server.Stop)
	options := append(grpcstream.DialTuning(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if inMemory, ok := listener.Listener.(*bufconn.Listener); ok {
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return inMemory.DialContext(ctx) }))
	}
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), options...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return server, conn
}

const otherMessages = 100

func otherMessage(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 20_000) }

func callOther(t *testing.T, conn *grpc.ClientConn, afterFirst func()) {
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/other/Call")
	if !assert.NoError(t, err) {
		return
	}
	var got wrapperspb.BytesValue
	for i := range otherMessages {
		assert.NoError(t, stream.RecvMsg(&got))
		assert.True(t, bytes.Equal(otherMessage(i), got.GetValue()), "message %d", i)
		if i == 0 {
			afterFirst()
		}
	}
	assert.Equal(t, io.EOF, stream.RecvMsg(&got))
}

func TestWritevSendsPagesThemselvesBesideAnotherServicesCopies(t *testing.T) {
	const callers = 4
	b := datatable.NewBuilder(t.Context(), datatable.Schema{{Type: datatable.TypeLong}}, datatable.Options{})
	require.NoError(t, b.AppendColumns(datatable.Values(slices.Repeat([]int64{0x0102030405060708}, 300_000))))
	built, err := b.Finish()
	require.NoError(t, err)
	defer built.Release()
	memory := built.Bytes()
	table, err := datatable.Decode(databuffer.Wrap(memory))
	require.NoError(t, err)
	own := make(map[*byte]bool)
	for i := 0; i < len(memory); i += 100 {
		own[&memory[i]] = true
	}

	var seen atomic.Int64
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	tap := func(p []byte) {
		for i := range p {
			if own[&p[i]] {
				seen.Add(1)
			}
		}
	}
	_, conn := serveWritev(t, tappedListener{listener, tap}, func(_ context.Context, _ *sched.Request, res *sched.Result) error { return res.Table(table) })
	var all sync.WaitGroup
	for range callers {
		all.Go(func() { callOther(t, conn, func() {}) })
		all.Go(func() {
			got, err := (&grpcstream.Client{Conn: conn}).Query(t.Context(), &sched.Request{Query: "q"})
			defer got.Release()
			if assert.NoError(t, err) {
				rows := got.Buffer()
				defer rows.Release()
				assert.Equal(t, table.Rows(), bytes.Count(rows.Bytes(), []byte{1, 2, 3, 4, 5, 6, 7, 8}))
			}
		})
	}
	all.Wait()
	assert.InDelta(t, callers*len(own), seen.Load(), 2*callers, "all but the header")
}

// gRPC takes a write that has returned for sent, and closes the socket a second later.
func TestGracefulStopWaitsForWhatIsGathered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := tappedListener{bufconn.Listen(32 << 10), func([]byte) { time.Sleep(2 * time.Second) }}
		server, conn := serveWritev(t, slow, func(context.Context, *sched.Request, *sched.Result) error { return nil })
		var stopping sync.WaitGroup
		defer stopping.Wait()
		callOther(t, conn, func() { stopping.Go(server.GracefulStop) })
	})
}

// An addressedConn has what a service tells connections by.
type addressedConn struct {
	net.Conn
	remote *net.TCPAddr
}

func (c addressedConn) RemoteAddr() net.Addr { return c.remote }

func TestWritevKeepsAReaderThatTakesAMiBInEachTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 600_000
		slow := tappedListener{bufconn.Listen(32 << 10), func(p []byte) { time.Sleep(time.Duration(len(p)) * 29 * time.Second >> 20) }}
		_, conn := serveWritev(t, slow, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return res.Rows(datatable.Schema{{Type: datatable.TypeLong}}).AppendColumns(datatable.Values(make([]int64, rows)))
		})
		table, err := (&grpcstream.Client{Conn: conn}).Query(t.Context(), &sched.Request{Query: "q"})
		require.NoError(t, err)
		defer table.Release()
		assert.Equal(t, rows, table.Rows())
	})
}
