//go:build unix

package main

import (
	"syscall"
	"time"
)

// processTime returns the CPU time of this process, in and out of the kernel, without that of its children.
func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
