package gate

import "time"

// A clock gives a gate its time and its timers. It reads the time at most once each time
// the lock is held, so all decisions in one critical section agree.
type clock struct {
	start   time.Time
	reading time.Duration // zero until it is needed
	ticks   uint64
	locked  func(func())
}

// now returns the gate's age, which is never zero.
func (c *clock) now() time.Duration {
	if c.reading == 0 {
		c.reading = time.Since(c.start) + 1
	}
	return c.reading
}

func (c *clock) forget() { c.reading = 0 }

// sequence returns a number above all earlier ones, to order events without reading the time.
func (c *clock) sequence() uint64 {
	c.ticks++
	return c.ticks
}

// An alarm is a timer that cannot ring after it has been stopped or set again.
type alarm struct{ timer *time.Timer }

// set has ring called under the lock once delay has passed.
func (c *clock) set(a *alarm, delay time.Duration, ring func()) {
	a.stop()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		c.locked(func() {
			if a.timer == timer {
				a.timer = nil
				ring()
			}
		})
	})
	a.timer = timer
}

func (a *alarm) isSet() bool { return a.timer != nil }

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}
