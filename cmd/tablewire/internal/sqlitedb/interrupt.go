package sqlitedb

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tablewire/tablewire/internal/timeslice"
)

// busyTimeout is how long a statement waits for another process's write lock.
const busyTimeout = 5 * time.Second

// An interrupt is the context that SQLite polls. go-sqlite3 keeps the progress
// handler to itself, but calls Err from it, on the statement's own goroutine,
// every 1,000 instructions. So Err is where a statement gives way.
//
// A paused statement holds only its own connection and its snapshot. If ctx
// ends, the pause does too, so database/sql can get the connection's lock back.
type interrupt struct {
	context.Context
	slicer *timeslice.Slicer
	// err is the first failed check, after which the request may have no permit.
	err error
	// skip makes the next call of Err a plain one.
	skip bool
}

func newInterrupt(ctx context.Context) *interrupt {
	return &interrupt{Context: ctx, slicer: timeslice.From(ctx)}
}

// Err waits while other requests are due, and reports whether the statement must stop.
func (i *interrupt) Err() error {
	if i.skip {
		i.skip = false
	} else if i.err == nil {
		i.err = i.slicer.Check(i.Context)
	}
	if i.err != nil {
		return i.err
	}
	return i.Context.Err()
}

// awaitWriter is SQLite's busy handler. It deliberately calls no checkpoint. The writer
// may itself be waiting for a paused statement's read lock, and a request that reaches no
// checkpoints makes the gate resume the paused ones.
func (c *conn) awaitWriter(_ context.Context, tries int) (retry bool) {
	if tries == 0 {
		c.busySince = time.Now()
	}
	if time.Since(c.busySince) >= busyTimeout {
		return false
	}
	time.Sleep(rand.N(2 * time.Millisecond)) //nolint:gosec // only keeps us out of step with the writer
	c.interrupt.skip = true
	return true
}
