package sched

import (
	"context"
	"fmt"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/sched/gate"
)

// A stream passes blocks to a request's sink. One block is written while the
// next is built, so a stream holds two at most.
type stream struct {
	ctx    context.Context
	req    *Request
	ticket gate.Ticket
	config Config

	// shed is set if the stream itself must notice a stalled sink. It ends ctx, which is the handler's too.
	shed context.CancelCauseFunc

	sent    int64
	blocked time.Duration // spent waiting for the sink
	begun   bool
	writing bool
	written chan error
	err     error
}

// send takes ownership of block and yields the permit. If the reader has kept
// up, that is a single step in which only a higher priority can take it.
func (s *stream) send(block *databuffer.Buffer) error {
	var err error
	if s.writing && len(s.written) == 0 {
		err = s.ticket.Yield(s.ctx, func() error { return s.writeNext(block) })
	} else if err = s.writeNext(block); err == nil {
		err = s.ticket.Yield(s.ctx, nil)
	}
	if err != nil && s.ctx.Err() != nil {
		return contextError(s.ctx)
	}
	return err
}

// finish writes last, unless it is nil, and waits until the sink is idle.
func (s *stream) finish(last *databuffer.Buffer) error {
	if last != nil {
		if err := s.writeNext(last); err != nil {
			return err
		}
	}
	return s.await()
}

func (s *stream) await() error {
	if s.writing {
		if s.config.Observe != nil {
			defer func(start time.Time) { s.blocked += time.Since(start) }(time.Now())
		}
		s.writing, s.err = false, <-s.written
	}
	return s.err
}

func (s *stream) writeNext(block *databuffer.Buffer) error {
	if err := s.await(); err != nil {
		block.Release()
		return err
	}
	s.sent += int64(block.Len())
	if limit := s.req.MaxResponseBytes; limit > 0 && s.sent > limit {
		block.Release()
		return &datatable.SizeError{Size: s.sent, Limit: limit}
	}
	s.begun, s.writing = true, true
	go s.write(block)
	return nil
}

var errSinkExited = fmt.Errorf("%w: the sink did not return", ErrInternal)

func (s *stream) write(block *databuffer.Buffer) {
	err := errSinkExited
	defer func() { s.written <- err }()
	defer s.config.recoverTo(&err, s.req)
	if s.shed != nil {
		defer s.timeWrite()()
	}
	if err = s.req.Sink(s.ctx, block); err != nil && s.ctx.Err() != nil {
		err = contextError(s.ctx)
	}
}

// timeWrite marks the request as stalled if end is not called soon.
func (s *stream) timeWrite() (end func()) {
	marked := make(chan struct{})
	timer := time.AfterFunc(delivery.StallAfter, func() {
		s.ticket.Stall(s.shed)
		close(marked)
	})
	return func() {
		if !timer.Stop() {
			<-marked
			s.ticket.Unstall()
		}
	}
}
