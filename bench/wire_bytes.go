package main

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/bench/internal/node"
)

// withWireBytes makes check the side's, and reports the bytes that it receives. It
// gets a connection of its own, since gRPC reads a wrapped socket in a slower way.
func withWireBytes(s side, address string, rows int, check func(*grpc.ClientConn) error) side {
	var received atomic.Int64
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return countingConn{conn, &received}, nil
	}
	return side{
		check: func() error {
			received.Store(0)
			conn, err := node.DialGRPC(address, grpc.WithContextDialer(dial))
			if err != nil {
				return err
			}
			defer conn.Close()
			return check(conn)
		},
		measure: func() (sample, error) {
			turn, err := s.measure()
			if err == nil {
				turn.extras["wire_bytes_per_row"] = float64(received.Load()) / float64(rows)
			}
			return turn, err
		},
	}
}

type countingConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}
