package grpcstream

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// A sender writes messages to a server stream, one after another, and gives up
// on a reader that is stuck. gRPC itself would wait for ever.
type sender struct {
	front    *serve.Front
	stream   grpc.ServerStream
	watchdog serve.Watchdog
	hangUp   func()            // closes the connection; nil if it is out of reach
	tracker  *delivery.Tracker // told of the bytes written; may be nil
	last     *transfer

	once    sync.Once
	gaveUp  chan struct{}
	because error
}

// A transfer is one message on its way out.
type transfer struct {
	done chan struct{}
	err  error
}

var errNotMarshaled = errors.New("grpcstream: a Message was not encoded by the page codec; create the server with grpcstream.ServerOption()")

// marshalFailure is all that tells gRPC's failure to encode a message from an interceptor's error.
const marshalFailure = "grpc: error while marshaling"

func newSender(front *serve.Front, stream grpc.ServerStream, timeout time.Duration, hangUp func(), onStall func(bool)) *sender {
	s := &sender{front: front, stream: stream, hangUp: hangUp, gaveUp: make(chan struct{})}
	s.watchdog.Timeout, s.watchdog.OnStall = timeout, onStall
	s.watchdog.OnTimeout = func() { s.giveUp(serve.ErrWriteTimeout) }
	return s
}

// giveUp fails every send. Trailers would queue behind the stuck data, so only
// closing the connection makes gRPC let go of that.
func (s *sender) giveUp(cause error) {
	s.once.Do(func() {
		s.because = cause
		close(s.gaveUp)
	})
}

// shed gives the request's memory to a higher priority, which cannot wait.
func (s *sender) shed(cause error) {
	if s.giveUp(cause); s.hangUp != nil {
		s.hangUp()
	}
}

func (s *sender) cause() error {
	select {
	case <-s.gaveUp:
		return s.because
	default:
		return nil
	}
}

// send takes ownership of m's payload, and returns when gRPC has written it or
// ctx ends. In that case the message still goes out, ahead of the next.
func (s *sender) send(ctx context.Context, m *Message) error {
	previous, t := s.last, &transfer{done: make(chan struct{})}
	s.last = t
	// SendMsg can block with no way to interrupt it, so it gets a goroutine.
	go func() {
		defer close(t.done)
		if previous != nil {
			if <-previous.done; previous.err != nil {
				t.err = previous.err
				m.Payload.Release()
				return
			}
		}
		t.err = s.write(m)
	}()
	select {
	case <-t.done:
		return t.err
	case <-s.gaveUp:
		return s.because
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// sendMsg runs the user's interceptors off the handler's goroutine, where their
// own recovery would not see a panic.
func (s *sender) sendMsg(m *Message) (err error) {
	defer s.front.Recover(&err, "SendMsg")
	return s.stream.SendMsg(m)
}

// credit counts a message that gRPC has freed. It also frees what it drops, and then the call has ended.
func (s *sender) credit(size int) {
	switch {
	case s.tracker == nil:
	case s.stream.Context().Err() != nil:
		s.tracker.Drop()
	default:
		s.tracker.Wrote(size, size)
	}
}

func (s *sender) write(m *Message) error {
	s.watchdog.Begin()
	defer s.watchdog.End()
	m.loan, m.onProgress = newLoan(), s.watchdog.Progress
	size := m.Payload.Len()
	err := s.sendMsg(m)
	m.Payload.Release()
	ctx := s.stream.Context()
	switch {
	case errors.Is(err, sched.ErrInternal):
	case err != nil && !m.loan.wasOpened() && strings.Contains(err.Error(), marshalFailure):
		s.front.Logger.Error("tablewire: cannot send a response", "error", errors.Join(errNotMarshaled, err))
		return errors.Join(errNotMarshaled, err)
	case !m.loan.wasOpened():
		return err // an interceptor refused, dropped or replaced the message
	case err == nil:
		select {
		case <-m.loan.returned:
			s.credit(size)
			return nil
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	// If we gave up on a connection that stays open, gRPC really holds the
	// pages, and they must stay charged.
	if s.cause() == nil || s.hangUp != nil {
		m.loan.writeOff()
	}
	return err
}
