package sched

import (
	"sync"
	"time"
)

// A waitClock times a stream's waits for its reader. With a helper, it runs only while that and the handler
// both wait, since the handler may be building meanwhile, or waiting for a block to be encoded.
type waitClock struct {
	on bool

	mu    sync.Mutex
	waits int // less one while a helper has a block
	since time.Time
	total time.Duration
}

func (c *waitClock) beginWait() { c.add(1) }
func (c *waitClock) endWait()   { c.add(-1) }
func (c *waitClock) beginHelp() { c.add(-1) }
func (c *waitClock) endHelp()   { c.add(1) }

// add returns the time so far.
func (c *waitClock) add(waits int) time.Duration {
	if !c.on {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.waits > 0 {
		c.total += now.Sub(c.since)
	}
	c.waits, c.since = c.waits+waits, now
	return c.total
}

func (c *waitClock) elapsed() time.Duration { return c.add(0) }
