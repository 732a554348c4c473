// Package databuffertest helps to test code that holds buffers: it finds leaked
// pages, and cuts bytes into awkward segments.
package databuffertest

import (
	"runtime"
	"testing"
	"time"

	"github.com/tablewire/tablewire/internal/pagetrack"
)

// patience is how long goroutines that are winding down get to release their pages.
const patience = 2 * time.Second

// CheckLeaks fails the test if a page taken from now on is still held when the
// test ends, and names where it was taken. Adopted bytes that must be freed
// count as one page.
//
// Call it first, so that it runs after the test's other cleanups. It watches
// the whole process, so it does not suit tests that run in parallel.
func CheckLeaks(t testing.TB) {
	t.Helper()
	watch := pagetrack.Begin()
	t.Cleanup(func() {
		t.Helper()
		defer watch.End()
		leaks := watch.Unreleased()
		for pause, waited := time.Millisecond, time.Duration(0); len(leaks) > 0 && waited < patience; pause *= 2 {
			runtime.GC() // pages that gRPC drops come back through a cleanup
			time.Sleep(pause)
			waited += pause
			leaks = watch.Unreleased()
		}
		for place, count := range leaks {
			t.Errorf("databuffertest: %d leaked page(s), taken at:\n%s", count, place)
		}
	})
}
