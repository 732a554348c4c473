package grpcserve

import (
	"context"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/mem"
)

// A socket is a connection as a watched listener gives it to gRPC.
type socket struct {
	net.Conn
	entry     *Conn
	listening context.Context
	ready     *readyReader // nil unless the connection is a plain one

	naming, closing sync.Once
	remote          net.Addr

	mu    sync.Mutex
	spare func() bool // cancels the close that the listener's Close would cause; nil outside a handshake
}

// RemoteAddr is where calls come to be matched with their socket. Accept cannot
// do that, since behind a proxy the address may have to be waited for.
func (s *socket) RemoteAddr() net.Addr {
	s.naming.Do(func() {
		s.remote = s.Conn.RemoteAddr()
		s.entry.name(keyOf(s.remote, s.LocalAddr()))
	})
	return s.remote
}

// SetDeadline also tracks the handshake: gRPC sets a deadline when that begins, clears it
// when it ends, and sets none otherwise. Meanwhile, closing the listener closes the
// socket, so that a silent peer cannot hold up Stop.
func (s *socket) SetDeadline(deadline time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare != nil {
		s.spare()
		s.spare = nil
	}
	if !deadline.IsZero() {
		s.spare = context.AfterFunc(s.listening, func() { _ = s.Close() })
	}
	return s.Conn.SetDeadline(deadline)
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.entry.inflow.add(n)
	return n, err
}

// ReadOnReady is what gRPC reads with, if it can, so that an idle connection holds no buffer.
func (s *socket) ReadOnReady(size int, pool mem.BufferPool) (buf *[]byte, n int, err error) {
	if s.ready != nil {
		buf, n, err = s.ready.read(size, pool)
	} else {
		buf = pool.Get(size)
		n, err = s.Conn.Read(*buf)
	}
	if n == 0 && buf != nil {
		pool.Put(buf)
		buf = nil
	}
	s.entry.inflow.add(n)
	return buf, n, err
}

func (s *socket) Write(p []byte) (int, error) { return s.entry.outflow.Write(p) }

func (s *socket) Close() error {
	s.closing.Do(func() {
		s.entry.Disconnected()
		s.entry.Exit()
	})
	return s.Conn.Close()
}

// A carrier leaves draining to gRPC, since other services may share the connection.
type carrier struct{ socket *socket }

func (carrier) Drain()   {}
func (c carrier) Close() { _ = c.socket.Close() }
