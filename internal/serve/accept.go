package serve

import (
	"errors"
	"net"
	"time"
)

// Accept gives handle each connection that is not to be closed at once, until
// the listener or handle fails, or the server ends. handle must not block, and
// must see to it that the Conn leaves.
func (s *Server) Accept(listener net.Listener, handle func(net.Conn, *Conn) error) error {
	l := &acceptor{listener}
	if !s.Add(l) {
		return ErrServerClosed
	}
	defer s.Remove(l)
	for {
		socket, err := s.accept(listener)
		if s.Ending() {
			if err == nil {
				_ = socket.Close()
			}
			return ErrServerClosed
		}
		if err != nil {
			return err
		}
		if conn := s.Open(s.MaxConnections); conn == nil {
			_ = socket.Close()
		} else if err := handle(socket, conn); err != nil {
			return err
		}
	}
}

// accept waits out passing failures, such as a lack of file descriptors.
func (s *Server) accept(listener net.Listener) (net.Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		conn, err := listener.Accept()
		var passing interface{ Temporary() bool }
		if err == nil || !errors.As(err, &passing) || !passing.Temporary() || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		if pause == 5*time.Millisecond {
			s.Logger.Warn("tablewire: cannot accept connections; retrying", "error", err)
		}
		time.Sleep(pause)
	}
}

type acceptor struct{ listener net.Listener }

func (a *acceptor) Drain() { a.Close() }
func (a *acceptor) Close() { _ = a.listener.Close() }
