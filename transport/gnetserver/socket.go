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
	in     gnet.Conn // nil while no loop reads it
	out    net.Conn  // nil while the connection is at rest
	alarm  *time.Timer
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
	if s.in = in; in != nil {
		s.joined++
	}
	return !s.closed
}

func (s *socket) setOut(out net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil {
		_ = s.out.Close()
	}
	if s.out = out; s.closed && out != nil {
		_ = out.Close()
	}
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

func (s *socket) output() net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.out
}

func (s *socket) Writer() (io.Writer, error) {
	if out := s.output(); out != nil {
		return out, nil
	}
	return nil, net.ErrClosed
}

func (s *socket) CloseGracefully(limit time.Duration) {
	if out := s.output(); out != nil {
		tcpconn.Linger(out, limit, s.Close)
	} else {
		s.Close() // all that was written has been delivered
	}
}

func (s *socket) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if s.closed = true; s.out != nil {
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
