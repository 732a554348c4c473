package delivery

import (
	"reflect"
	"runtime"
)

// Guarded calls f for a caller that recovers a panic and fails the request. A
// future that a scheduler made itself has no route, and leaves a panic to that caller.
//
//go:noinline
func Guarded(f func()) { f() }

// IsGuarded reports whether its goroutine is inside [Guarded]. It reads the
// stack, which is slow but costs nothing until there is a panic.
func IsGuarded() bool {
	guarded := runtime.FuncForPC(reflect.ValueOf(Guarded).Pointer()).Name()
	callers := make([]uintptr, 1024)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		frame, more := frames.Next()
		if frame.Function == guarded || !more {
			return frame.Function == guarded
		}
	}
}
