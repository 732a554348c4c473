package tcpconn

import (
	"errors"
	"log/slog"
	"net"
	"time"
)

// Accept waits out passing failures, such as a lack of file descriptors.
func Accept(listener net.Listener, logger *slog.Logger) (net.Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		conn, err := listener.Accept()
		var passing interface{ Temporary() bool }
		if err == nil || !errors.As(err, &passing) || !passing.Temporary() || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		if pause == 5*time.Millisecond {
			logger.Warn("tablewire: cannot accept connections; retrying", "error", err)
		}
		time.Sleep(pause)
	}
}
