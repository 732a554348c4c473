//go:build !linux || purego

package grpcserve

import "net"

// writev is the twin of the one in syscalls_unsafe.go.
func writev(conn net.Conn, vectors *net.Buffers) error { return plainWritev(conn, vectors) }
