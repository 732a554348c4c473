package sched

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched/gate"
)

// A stream passes blocks to a request's sink. One block is written while the
// next is built, so a stream holds two at most.
type stream struct {
	ctx    context.Context
	req    *Request
	ticket gate.Ticket
	config Config

	route  delivery.Route // set if the sink is called under the permit; see inline.go
	helper *helper        // likewise
	// shed is set if the stream itself must notice a stalled sink. It ends ctx, which is the handler's too.
	shed context.CancelCauseFunc

	blocked waitClock

	// mu lets the task end the stream while a goroutine that outlived the handler is sending.
	mu     sync.Mutex
	closed bool
	sent   int64
	begun  bool

	// The writer takes the next block itself, so the sink never waits for the handler to be scheduled.
	next  chan *databuffer.Buffer // nil before the first block and after the last
	ended chan struct{}           // closed when the writer has set err and left
	err   error
}

// send takes ownership of block, passes it to the sink, and yields the permit while it
// waits. If the reader has kept up there is no wait, and the permit is lost only if
// another request is due.
func (s *stream) send(block *databuffer.Buffer) error {
	if s.route != nil {
		err := s.sendInline(block, true)
		if err == nil {
			err = s.ticket.YieldTurn(s.ctx, nil)
		}
		return s.explain(err)
	}
	s.mu.Lock()
	taken, err := s.offer(block)
	s.mu.Unlock()
	switch {
	case err != nil:
	case taken:
		timeslice.PollNetwork() // on a busy server the block is then written in this request's time, not the next one's
		err = s.ticket.YieldTurn(s.ctx, nil)
	default:
		err = s.ticket.YieldTurn(s.ctx, func() error {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.handOver(block)
		})
	}
	return s.explain(err)
}

// explain replaces err with the context's error if that has ended, since that is then the
// real cause.
func (s *stream) explain(err error) error {
	if err != nil && s.ctx.Err() != nil {
		return contextError(s.ctx)
	}
	return err
}

// admit counts block towards the size limit. On an error it releases block.
func (s *stream) admit(block *databuffer.Buffer) error {
	if s.closed {
		block.Release()
		return errStreamEnded
	}
	total := s.sent + int64(block.Len())
	if limit := s.req.MaxResponseBytes; limit > 0 && total > limit {
		block.Release()
		return &datatable.SizeError{Size: total, Limit: limit}
	}
	s.sent = total
	return nil
}

// offer gives block to the writer if that is idle. On an error it releases block.
func (s *stream) offer(block *databuffer.Buffer) (taken bool, err error) {
	if err := s.admit(block); err != nil {
		return false, err
	}
	if !s.begun {
		s.begun, s.next, s.ended = true, make(chan *databuffer.Buffer), make(chan struct{})
		go s.writeAll(block, s.next)
		return true, nil
	}
	select {
	case s.next <- block:
		return true, nil
	default:
		return false, nil
	}
}

// handOver waits until the writer takes block or has failed.
func (s *stream) handOver(block *databuffer.Buffer) error {
	if s.closed {
		block.Release()
		return errStreamEnded
	}
	s.blocked.beginWait()
	defer s.blocked.endWait()
	select {
	case s.next <- block:
		return nil
	case <-s.ended:
		block.Release()
		return cmp.Or(s.err, errStreamEnded)
	}
}

// finish writes last, unless it is nil, and waits until the sink is idle.
func (s *stream) finish(last *databuffer.Buffer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last != nil {
		taken, err := s.offer(last)
		if err == nil && !taken {
			err = s.handOver(last)
		}
		if err != nil {
			return err
		}
	}
	s.closed = true
	if err := s.helper.join(); err != nil {
		return err
	}
	if s.next != nil {
		s.blocked.beginWait()
		defer s.blocked.endWait()
		close(s.next)
		s.next = nil
		<-s.ended
	}
	return s.err
}

var (
	errSinkExited  = fmt.Errorf("%w: the sink did not return", ErrInternal)
	errStreamEnded = fmt.Errorf("%w: a block came after the handler had returned", ErrInternal)
)

func (s *stream) writeAll(block *databuffer.Buffer, next <-chan *databuffer.Buffer) {
	defer close(s.ended)
	for ; block != nil; block = <-next {
		s.err = errSinkExited
		s.err = s.write(s.ctx, block)
		if s.err != nil {
			return
		}
	}
}

func (s *stream) write(ctx context.Context, block *databuffer.Buffer) (err error) {
	defer s.config.recoverTo(&err, s.req)
	if s.shed != nil {
		defer s.timeWrite()()
	}
	return s.explain(s.req.Sink(ctx, block))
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
