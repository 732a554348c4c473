package serve

import (
	"errors"
	"sync"
	"time"

	"github.com/tablewire/tablewire/internal/delivery"
)

// WriteQuantum is how many bytes must leave within one write timeout.
const WriteQuantum = 1 << 20

// ErrWriteTimeout is why a reader was cut off.
var ErrWriteTimeout = errors.New("tablewire: the reader made no progress within the write timeout")

// A Watchdog times a run of writes. Its callbacks run one at a time, in order,
// and must not call back into it.
type Watchdog struct {
	Timeout   time.Duration
	OnStall   func(stalled bool)
	OnTimeout func()

	mu      sync.Mutex
	timer   *time.Timer
	began   time.Time // zero while no write is in progress
	stalled bool
}

// Begin starts the clock of a write. It also ends the write before it.
func (w *Watchdog) Begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.setStalled(false)
	w.began = time.Now()
	if first := min(w.Timeout, delivery.StallAfter); w.timer == nil {
		w.timer = time.AfterFunc(first, w.look)
	} else {
		w.timer.Reset(first)
	}
}

// Progress is like Begin, but does nothing once End has been called.
func (w *Watchdog) Progress() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.began.IsZero() {
		w.setStalled(false)
		w.began = time.Now()
		w.timer.Reset(min(w.Timeout, delivery.StallAfter))
	}
}

// End stops the clock.
func (w *Watchdog) End() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.began.IsZero() {
		w.began = time.Time{}
		w.stopTimer()
		w.setStalled(false)
	}
}

// stopTimer makes a long timer fire now instead of stopping it. Go may keep a stopped
// timer until it was due. That would keep the stream alive, and gRPC gives a dead stream's
// pages back only when it is collected.
func (w *Watchdog) stopTimer() {
	if w.stalled {
		w.timer.Reset(0)
	} else {
		w.timer.Stop()
	}
}

func (w *Watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch elapsed := time.Since(w.began); {
	case w.began.IsZero():
	case elapsed >= w.Timeout:
		w.OnTimeout()
	case elapsed >= delivery.StallAfter:
		w.setStalled(true)
		w.timer.Reset(w.Timeout - elapsed)
	}
}

func (w *Watchdog) setStalled(stalled bool) {
	if stalled != w.stalled {
		w.stalled = stalled
		w.OnStall(stalled)
	}
}
