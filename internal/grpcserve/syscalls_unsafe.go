//go:build linux && !purego && !race

package grpcserve

import (
	"cmp"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/tablewire/tablewire/internal/gather"
)

// A socket of package net never blocks, so a call on it is only computing, and these do not tell Go's
// scheduler of theirs. It would wake its monitor thread each time; docs/performance.md has what that costs.

// writev is [plainWritev], but goes on past a step for as long as the socket takes more.
func writev(conn net.Conn, vectors *net.Buffers) error {
	raw := rawOf(conn)
	if raw == nil {
		return plainWritev(conn, vectors)
	}
	written := 0
	var failure error
	err := raw.Write(func(fd uintptr) (done bool) {
		for len(*vectors) > 0 && failure == nil {
			switch n, errno := writeSome(fd, *vectors); errno {
			case 0:
				*vectors, written = skip(*vectors, n), written+n
			case syscall.EAGAIN:
				return written >= stepBytes
			case syscall.EINTR:
			default:
				failure = os.NewSyscallError("writev", errno)
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}

var iovecs = sync.Pool{New: func() any { return new([gather.MaxVectors]syscall.Iovec) }}

// writeSome makes one system call. It joins vectors that are adjacent, as the segments of one Arrow buffer are.
func writeSome(fd uintptr, vectors [][]byte) (int, syscall.Errno) {
	room := iovecs.Get().(*[gather.MaxVectors]syscall.Iovec)
	defer iovecs.Put(room)
	list, end := room[:0], uintptr(0)
	for _, v := range vectors {
		start := uintptr(unsafe.Pointer(&v[0]))
		if start != end {
			list = append(list, syscall.Iovec{Base: &v[0]})
		}
		last := &list[len(list)-1]
		last.SetLen(int(last.Len) + len(v))
		end = start + uintptr(len(v))
	}
	n, _, errno := syscall.RawSyscall(syscall.SYS_WRITEV, fd, uintptr(unsafe.Pointer(&list[0])), uintptr(len(list)))
	runtime.KeepAlive(vectors) // list points only to the first of those that it has joined
	clear(list)
	return int(n), errno
}

// skip returns what is left of vectors after n bytes.
func skip(vectors [][]byte, n int) [][]byte {
	for ; len(vectors) > 0 && n >= len(vectors[0]); vectors = vectors[1:] {
		n -= len(vectors[0])
	}
	if len(vectors) > 0 {
		vectors[0] = vectors[0][n:]
	}
	return vectors
}

// read reads from such a socket.
func read(fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
