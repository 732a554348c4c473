// Package pagetrack remembers where pages were taken, so that a test can say which call
// leaked one.
//
// databuffer calls [Taken] and [Released] for each page. databuffertest calls [Begin] at
// the start of a test, and [Watch.Unreleased] at its end. With no test watching, the cost
// is one atomic load a page.
package pagetrack

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// An ID names one use of a page. Zero means that it is not tracked.
type ID uint64

type stack [16]uintptr

var (
	watchers atomic.Int32

	mu   sync.Mutex
	last ID
	live = make(map[ID]stack)
)

// Taken records that the caller has taken a page.
func Taken() ID {
	if watchers.Load() == 0 {
		return 0
	}
	var s stack
	runtime.Callers(2, s[:])
	mu.Lock()
	defer mu.Unlock()
	last++
	live[last] = s
	return last
}

// Released records that the page is free again.
func Released(id ID) {
	if id == 0 {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	delete(live, id)
}

// A Watch sees the pages taken after it began.
type Watch struct{ after ID }

// Begin starts a watch, which the caller must End.
func Begin() Watch {
	watchers.Add(1)
	mu.Lock()
	defer mu.Unlock()
	return Watch{last}
}

// End stops the watch.
func (Watch) End() { watchers.Add(-1) }

// Unreleased counts the watched pages still held, by the call stack that took them.
func (w Watch) Unreleased() map[string]int {
	counts := make(map[stack]int)
	mu.Lock()
	for id, s := range live {
		if id > w.after {
			counts[s]++
		}
	}
	mu.Unlock()

	places := make(map[string]int, len(counts))
	for s, n := range counts {
		places[s.String()] += n
	}
	return places
}

func (s stack) String() string {
	var text strings.Builder
	frames := runtime.CallersFrames(s[:])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function != "" {
			fmt.Fprintf(&text, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	return text.String()
}
