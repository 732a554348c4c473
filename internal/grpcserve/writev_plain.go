//go:build !linux || purego || race

package grpcserve

import "net"

// writev is the twin of the one in syscalls_unsafe.go. It begins with a Write, since only from that
// does the race detector learn that what the peer reads comes after what the handler did.
func writev(conn net.Conn, vectors *net.Buffers) error {
	if _, err := conn.Write((*vectors)[0]); err != nil {
		return err
	}
	*vectors = (*vectors)[1:]
	return plainWritev(conn, vectors)
}
