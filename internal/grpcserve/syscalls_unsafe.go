//go:build linux && !purego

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

// writev writes a queue's vectors, and may consume them.
func writev(conn net.Conn, vectors *net.Buffers) error {
	raw := rawOf(conn)
	if raw == nil {
		_, err := vectors.WriteTo(conn)
		return err
	}
	list := iovecs.Get().(*[gather.MaxVectors]syscall.Iovec)
	defer iovecs.Put(list)
	rest := list[:0]
	for _, v := range *vectors {
		rest = appendVector(rest, v)
	}
	defer clear(rest)
	defer runtime.KeepAlive(vectors) // list points only to the first of those that it has joined
	var failure error
	err := raw.Write(func(fd uintptr) (done bool) {
		for len(rest) > 0 && failure == nil {
			n, _, errno := syscall.RawSyscall(syscall.SYS_WRITEV, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)))
			switch errno {
			case 0:
				rest = skip(rest, int(n))
			case syscall.EAGAIN:
				return false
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

// appendVector joins v to the last if they are adjacent, as the segments of one Arrow buffer are.
func appendVector(list []syscall.Iovec, v []byte) []syscall.Iovec {
	if n := len(list); n == 0 || uintptr(unsafe.Pointer(list[n-1].Base))+uintptr(list[n-1].Len) != uintptr(unsafe.Pointer(&v[0])) {
		list = append(list, syscall.Iovec{Base: &v[0]})
	}
	last := &list[len(list)-1]
	last.SetLen(int(last.Len) + len(v))
	return list
}

// read reads from such a socket.
func read(fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// skip returns what is left of list after n bytes.
func skip(list []syscall.Iovec, n int) []syscall.Iovec {
	for ; len(list) > 0 && n >= int(list[0].Len); list = list[1:] {
		n -= int(list[0].Len)
	}
	if len(list) > 0 {
		list[0].Base = (*byte)(unsafe.Add(unsafe.Pointer(list[0].Base), n))
		list[0].SetLen(int(list[0].Len) - n)
	}
	return list
}
