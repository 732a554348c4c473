package gnetserver

import (
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/tablewire/tablewire/internal/tcpconn"
)

// A socket is a connection's two descriptors.
type socket struct {
	mu     sync.Mutex
	in     gnet.Conn     // nil while no loop reads it
	out    net.Conn      // nil while the connection is idle
	alarm  *time.Timer   // nil until it has had input
	linger time.Duration // the limit of a graceful close that has begun
	closed bool
	joined int // how many times a loop has taken it
}

func (s *socket) enrolments() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.joined
}

// setIn reports whether the socket is still open.
func (s *socket) setIn(in gnet.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in = in
	if in != nil {
		s.joined++
	}
	return !s.closed
}

func (s *socket) setOut(out net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = out
	if s.closed {
		_ = out.Close()
	} else if s.linger > 0 {
		tcpconn.Linger(out, s.linger, s.Close)
	}
}

// closeOut closes the second descriptor and reports true, unless a graceful close has
// begun to use it.
func (s *socket) closeOut() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.linger > 0 {
		return false
	}
	_ = s.out.Close()
	s.out = nil
	return true
}

func (s *socket) isLingering() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.linger > 0
}

// wakeAfter has the loop call OnTraffic, with or without input.
func (s *socket) wakeAfter(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alarm != nil {
		s.alarm.Reset(delay)
		return
	}
	s.alarm = time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.in != nil {
			_ = s.in.Wake(nil)
		}
	})
}

func (s *socket) Writer() (io.Writer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out == nil {
		return nil, net.ErrClosed
	}
	return s.out, nil
}

// CloseGracefully lingers even on an idle connection, since the kernel may still hold an
// answer that the peer has not read.
func (s *socket) CloseGracefully(limit time.Duration) {
	s.mu.Lock()
	out, used := s.out, s.alarm != nil
	s.linger = limit
	s.mu.Unlock()
	switch {
	case out != nil:
		tcpconn.Linger(out, limit, s.Close)
	case used:
		s.wakeAfter(0) // only the loop can make the descriptor
	default:
		s.Close()
	}
}

func (s *socket) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	if s.out != nil {
		_ = s.out.Close()
	}
	if s.in != nil {
		_ = s.in.Close() // under the lock, so that its loop is still there
	}
}

// duplicate must run on the loop, while in is open: gnet does not check that the descriptor is still in's.
func duplicate(in gnet.Conn) (net.Conn, error) {
	fd, err := in.Dup()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return net.FileConn(file)
}
