//go:build !linux

package grpcserve

import (
	"errors"
	"net"
	"time"

	"google.golang.org/grpc/mem"
)

// gRPC itself does these only on Linux.

func setUserTimeout(net.Conn, time.Duration) {}

type readyReader struct{}

func newReadyReader(net.Conn) *readyReader { return nil }

func (*readyReader) read(int, mem.BufferPool) (*[]byte, int, error) {
	return nil, 0, errors.ErrUnsupported
}
