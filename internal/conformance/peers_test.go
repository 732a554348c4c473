package conformance

import (
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// shrink keeps the kernel from hiding megabytes of a stall.
func shrink(conn net.Conn) {
	if socket, ok := conn.(interface {
		SetReadBuffer(int) error
		SetWriteBuffer(int) error
	}); ok {
		_, _ = socket.SetReadBuffer(128<<10), socket.SetWriteBuffer(128<<10)
	}
}

func acceptShrunk(listener net.Listener) (net.Conn, error) {
	conn, err := listener.Accept()
	shrink(conn)
	return conn, err
}

// relay returns the address of a go-between that passes requests to srv freely,
// and responses through forward. It closes a connection when forward returns.
func relay(t *testing.T, srv *server, forward func(client io.Writer, server io.Reader)) string {
	address := "127.0.0.1:0"
	if srv.network == "unix" {
		address = srv.address + strconv.FormatInt(time.Now().UnixNano(), 36)
	}
	listener, err := net.Listen(srv.network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial(srv.network, srv.address)
			if err != nil {
				_ = near.Close()
				continue
			}
			shrink(far)
			hangUp := func() { _, _ = near.Close(), far.Close() }
			// Bare sockets would be spliced, through pipes that stay open in a pool.
			client, server := struct{ io.ReadWriter }{near}, struct{ io.ReadWriter }{far}
			go func() { _, _ = io.Copy(server, client); hangUp() }()
			go func() { forward(client, server); hangUp() }()
		}
	}()
	return listener.Addr().String()
}

// stalledClient returns a client whose socket stops after the handshake and a little more.
func stalledClient(t *testing.T, srv *server) (c client, resume func()) {
	resumed := make(chan struct{})
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	c, _ = srv.dial(relay(t, srv, func(client io.Writer, server io.Reader) {
		_, _ = io.CopyN(client, server, 64<<10)
		<-resumed
		_, _ = io.Copy(client, server)
	}), 0)
	return c, resume
}

// A rawPeer speaks the TCP protocol without the client.
type rawPeer struct {
	net.Conn
	t *testing.T
}

func (s *server) socket(t *testing.T) net.Conn {
	conn, err := net.Dial(s.network, s.address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	shrink(conn)
	return conn
}

func (s *server) raw(t *testing.T) rawPeer {
	conn := s.socket(t)
	if s.clientTLS != nil {
		config := s.clientTLS.Clone()
		config.ServerName = "127.0.0.1"
		return rawPeer{tls.Client(conn, config), t}
	}
	return rawPeer{conn, t}
}

func prefix(length uint32) []byte { return binary.BigEndian.AppendUint32(nil, length) }

func requestFrame(id int, query string) []byte {
	msg, err := proto.Marshal(&pb.ServerRequest{Sql: query, Metadata: map[string]string{"requestId": strconv.Itoa(id)}})
	if err != nil {
		panic(err)
	}
	return append(prefix(uint32(len(msg))), msg...)
}

func (p rawPeer) send(data []byte) {
	p.t.Helper()
	_, err := p.Write(data)
	require.NoError(p.t, err)
}

// An answer is the outline of one response.
type answer struct {
	id, rows int
	err      error
}

func (p rawPeer) receive() answer {
	p.t.Helper()
	frame, err := transport.ReadFrame(p, 1<<30, nil)
	require.NoError(p.t, err)
	defer frame.Release()
	outline, err := datatable.Peek(frame)
	require.NoError(p.t, err)
	id, err := strconv.Atoi(outline.Metadata["requestId"])
	require.NoError(p.t, err)
	return answer{id, outline.Rows, sched.ErrorFrom(outline.Exceptions)}
}

func (p rawPeer) expectEnd() {
	p.t.Helper()
	_, err := p.Read(make([]byte, 1))
	require.ErrorIs(p.t, err, io.EOF)
}
