package transport_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A pipeListener hands out connections that buffer nothing, so a write waits for its reader.
type pipeListener struct {
	net.Listener
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error { l.close(); return nil }

// A rawPeer speaks the protocol without the client.
type rawPeer struct {
	*testing.T
	conn net.Conn
}

type keys = map[string]string

// withRawPeer serves empty results, except that the query "hang" waits to be stopped.
func withRawPeer(t *testing.T, test func(p rawPeer)) {
	databuffertest.CheckLeaks(t)
	synctest.Test(t, func(t *testing.T) {
		s, err := sched.New(sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}})
			if req.Query == "hang" {
				<-ctx.Done()
			}
			return ctx.Err()
		}), sched.Config{})
		require.NoError(t, err)
		listener := &pipeListener{conns: make(chan net.Conn)}
		listener.closed, listener.close = context.WithCancel(t.Context())
		server := &transport.Server{Scheduler: s}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		ours, theirs := net.Pipe()
		listener.conns <- theirs
		test(rawPeer{t, ours})
	})
}

// send returns once the server has done all that it can.
func (p rawPeer) send(query string, metadata keys) {
	frame, err := proto.Marshal(&pb.ServerRequest{Sql: query, Metadata: metadata})
	require.NoError(p, err)
	require.NoError(p, transport.WriteFrame(p.conn, databuffer.Wrap(frame)))
	synctest.Wait()
}

func (p rawPeer) expect(id string) datatable.Outline {
	frame, err := transport.ReadFrame(p.conn, 1<<20, nil)
	require.NoError(p, err)
	defer frame.Release()
	outline, err := datatable.Peek(frame)
	require.NoError(p, err)
	require.Equal(p, id, outline.Metadata["requestId"])
	return outline
}

func (p rawPeer) expectError(id string, code datatable.Code) {
	outline := p.expect(id)
	assert.False(p, outline.HasSchema)
	require.Len(p, outline.Exceptions, 1)
	assert.Equal(p, code, outline.Exceptions[0].Code)
}

func TestReadyFramesLeaveByPriority(t *testing.T) {
	withRawPeer(t, func(p rawPeer) {
		p.send("", keys{"requestId": "1", "priority": "low"}) // occupies the socket
		p.send("", keys{"requestId": "2", "priority": "low"})
		p.send("", keys{"requestId": "3"})
		p.send("", keys{"requestId": "4", "priority": "high"})
		for _, id := range []string{"1", "4", "3", "2"} {
			p.expect(id)
		}
	})
}

func TestCancelledRequestAnswers503Once(t *testing.T) {
	withRawPeer(t, func(p rawPeer) {
		p.send("hang", keys{"requestId": "1"})
		p.send("", keys{"requestId": "1", "cancel": "true"})
		p.send("", keys{"requestId": "2"}) // ready, behind the unread answer to 1
		p.send("", keys{"requestId": "2", "cancel": "true"})
		p.send("", keys{"requestId": "99", "cancel": "true"})
		p.send("", keys{"requestId": "3"})
		p.expectError("1", 503)
		p.expectError("2", 503)
		assert.Empty(p, p.expect("3").Exceptions)
	})
}

// A cancel may be a copy of its request with one more key, and must not be answered beside it.
func TestCancelIgnoresItsOtherKeys(t *testing.T) {
	withRawPeer(t, func(p rawPeer) {
		p.send("hang", keys{"requestId": "1"})
		p.send("", keys{"requestId": "1", "cancel": "true", "payloadType": "brokerRequest"})
		p.expectError("1", 503)
	})
}

func TestEmptyStreamIsASchemaAndAClosingTable(t *testing.T) {
	withRawPeer(t, func(p rawPeer) {
		p.send("", keys{"requestId": "7", "enableStreaming": "true"})
		first, last := p.expect("7"), p.expect("7")
		assert.True(p, first.HasSchema)
		assert.Zero(p, first.Rows)
		assert.False(p, last.HasSchema)
		assert.Empty(p, last.Exceptions)
	})
}

func TestMalformedRequestKeepsTheConnection(t *testing.T) {
	withRawPeer(t, func(p rawPeer) {
		require.NoError(p, transport.WriteFrame(p.conn, databuffer.Wrap([]byte{0xff})))
		p.expectError("0", 700)
		p.send("", keys{"requestId": "1"})
		assert.True(p, p.expect("1").HasSchema)
	})
}
