package grpcserve

import (
	"errors"
	"io"
	"math"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/mem"
)

// gRPC does two things only for a connection whose type it knows. This file does them for a wrapped one.

// setUserTimeout has the kernel close conn if what was sent stays unacknowledged for that long.
func setUserTimeout(conn net.Conn, timeout time.Duration) {
	if raw := rawOf(conn); raw != nil {
		_ = raw.Control(func(fd uintptr) {
			// A Unix socket has no such option, and needs none.
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(min(timeout.Milliseconds(), math.MaxInt32)))
		})
	}
}

// rawOf returns nil for a wrapper, whose Read must not be bypassed.
func rawOf(conn net.Conn) (raw syscall.RawConn) {
	switch conn := conn.(type) {
	case *net.TCPConn:
		raw, _ = conn.SyscallConn()
	case *net.UnixConn:
		raw, _ = conn.SyscallConn()
	}
	return raw
}

// A readyReader takes a buffer only when there is something to put in it.
type readyReader struct{ raw syscall.RawConn }

func newReadyReader(conn net.Conn) *readyReader {
	if raw := rawOf(conn); raw != nil {
		return &readyReader{raw}
	}
	return nil
}

func (r *readyReader) read(size int, pool mem.BufferPool) (buf *[]byte, n int, err error) {
	waitErr := r.raw.Read(func(fd uintptr) (done bool) {
		buf = pool.Get(size)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			n, err = read(fd, *buf)
		}
		if err != nil {
			pool.Put(buf)
			buf, n = nil, 0
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case waitErr != nil:
		return nil, 0, waitErr
	case err != nil:
		return nil, 0, os.NewSyscallError("read", err)
	case n == 0:
		return buf, 0, io.EOF
	}
	return buf, n, nil
}
