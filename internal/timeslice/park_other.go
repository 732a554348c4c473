//go:build !linux

package timeslice

// park does nothing here. The Gosched that follows it runs the goroutines that
// Go's own monitor has found ready, which it looks for every 10 ms.
func park() {}
