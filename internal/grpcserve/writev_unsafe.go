//go:build linux && !purego

package grpcserve

import (
	"cmp"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"github.com/tablewire/tablewire/internal/gather"
)

// writev writes a queue's vectors, and may consume them.
//
// A socket of package net never blocks, so writing to it is only computing, and Go's scheduler is not
// told of the call. It would wake its monitor thread each time; docs/performance.md has what that costs.
func writev(conn net.Conn, vectors *net.Buffers) error {
	raw := rawOf(conn)
	if raw == nil {
		_, err := vectors.WriteTo(conn)
		return err
	}
	list := iovecs.Get().(*[gather.MaxVectors]syscall.Iovec)
	defer iovecs.Put(list)
	rest := list[:len(*vectors)]
	defer clear(rest)
	for i, v := range *vectors {
		rest[i].Base = &v[0]
		rest[i].SetLen(len(v))
	}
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
