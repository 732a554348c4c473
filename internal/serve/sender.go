package serve

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
)

// A Write is one payload on its way out. Whoever is given it releases the payload,
// and returns once the transport has let go of the bytes. That may take until the connection is closed.
type Write struct {
	Payload *databuffer.Buffer
	sender  *Sender
}

// Progress is to be called after each [WriteQuantum].
func (w Write) Progress() { w.sender.watchdog.Progress() }

// StuckForGood reports whether the reader has been given up on, and its connection cannot be closed.
func (w Write) StuckForGood() bool { return w.sender.Err() != nil && !w.sender.conn.CanHangUp() }

// A Sender makes one stream's writes, one after another, and gives up on a reader that is stuck.
type Sender struct {
	conn     *Conn
	watchdog Watchdog
	onGiveUp func(cause error)
	last     *transfer

	once    sync.Once
	gaveUp  chan struct{}
	because error
}

// A transfer is one write.
type transfer struct {
	payload *databuffer.Buffer
	write   func(Write) error
	done    chan struct{}
	err     error
	next    chan *transfer // gets nil if there is none
}

// NewSender returns the sender of a stream that has just been opened. It must be closed.
func (c *Conn) NewSender(timeout time.Duration, onStall func(bool), onGiveUp func(cause error)) *Sender {
	s := &Sender{conn: c, onGiveUp: onGiveUp, gaveUp: make(chan struct{})}
	s.watchdog.Timeout, s.watchdog.OnStall = timeout, onStall
	s.watchdog.OnTimeout = func() { s.giveUp(ErrWriteTimeout) }
	c.streams.add(1, 0)
	return s
}

func (s *Sender) giveUp(cause error) {
	s.once.Do(func() {
		s.because = cause
		close(s.gaveUp)
		s.onGiveUp(cause)
	})
}

// Shed gives the stream's memory to a higher priority, which cannot wait. Only
// closing the connection makes a transport let go of what it has begun to write.
func (s *Sender) Shed(cause error) {
	s.giveUp(cause)
	s.conn.HangUp()
}

// Err returns why the sender has given up, or nil.
func (s *Sender) Err() error {
	select {
	case <-s.gaveUp:
		return s.because
	default:
		return nil
	}
}

// Send takes ownership of payload, and returns when it is written or ctx ends.
// In that case it still goes out, ahead of the next.
func (s *Sender) Send(ctx context.Context, payload *databuffer.Buffer, write func(Write) error) error {
	if err := s.Err(); err != nil {
		payload.Release()
		return err
	}
	s.Post(payload, write)
	return s.Wait(ctx)
}

// Post takes ownership of payload, and has it written after those before it.
func (s *Sender) Post(payload *databuffer.Buffer, write func(Write) error) {
	t := &transfer{payload: payload, write: write, done: make(chan struct{}), next: make(chan *transfer, 1)}
	if s.last == nil {
		go s.writeAll(t) // a write can block with no way to interrupt it
	} else {
		s.last.next <- t
	}
	s.last = t
}

var errWriteExited = fmt.Errorf("%w: a write did not return", sched.ErrInternal)

// writeAll lasts until the sender is closed. A goroutine for each write would grow its stack each time.
func (s *Sender) writeAll(t *transfer) {
	failure := errWriteExited
	defer func() { failFrom(t, failure) }()
	for ; t != nil; t = <-t.next {
		if err := s.writeOne(t); err != nil {
			failure = err
			return
		}
		close(t.done)
	}
}

// failFrom ends t, which may be nil, with err. It drops all that are posted after it.
func failFrom(t *transfer, err error) {
	for t != nil {
		t.err = err
		close(t.done)
		if t = <-t.next; t != nil {
			t.payload.Release()
		}
	}
}

func (s *Sender) writeOne(t *transfer) error {
	s.watchdog.Begin()
	defer s.watchdog.End()
	return t.write(Write{t.payload, s})
}

// Busy reports whether [Sender.Wait] might have to wait.
func (s *Sender) Busy() bool {
	if s.last == nil {
		return false
	}
	select {
	case <-s.last.done:
		return false
	default:
		return true
	}
}

// Wait returns when every payload is written, or ctx ends.
func (s *Sender) Wait(ctx context.Context) error {
	if s.last == nil {
		return s.Err()
	}
	if s.Err() == nil && !s.Busy() { // a reader may leave as soon as it has everything
		return s.last.err
	}
	select {
	case <-s.last.done:
		return s.last.err
	case <-s.gaveUp:
		return s.because
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// flushTime is how long a transport gets to send the end of a stream.
const flushTime = 200 * time.Millisecond

// Close ends the stream. If its reader is stuck it closes the connection, once
// the other streams have ended or one more timeout has passed. It does not if the reader moves after all.
func (s *Sender) Close() {
	streams := &s.conn.streams
	defer streams.add(-1, 0)
	if s.last != nil {
		s.last.next <- nil
	}
	if s.Err() == nil || s.last == nil || !s.conn.CanHangUp() {
		return
	}
	streams.add(0, 1)
	defer streams.add(0, -1)
	for deadline := time.Now().Add(s.watchdog.Timeout); streams.inUse() && time.Now().Before(deadline); {
		select {
		case <-s.last.done:
			return
		case <-time.After(flushTime):
		}
	}
	s.conn.HangUp()
}

// streams counts a connection's senders.
type streams struct {
	mu          sync.Mutex
	open, stuck int
	lastEnd     time.Time
}

func (s *streams) add(open, stuck int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.stuck = s.open+open, s.stuck+stuck
	if open < 0 {
		s.lastEnd = time.Now()
	}
}

func (s *streams) inUse() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open > s.stuck || time.Since(s.lastEnd) < flushTime
}
