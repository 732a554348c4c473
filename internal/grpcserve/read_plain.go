//go:build linux && (purego || race)

package grpcserve

import "syscall"

// read is the twin of the one in syscalls_unsafe.go.
func read(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }
