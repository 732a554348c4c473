package sched

import (
	"context"
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched/gate"
)

// A stream passes blocks to a request's sink. One block is written while the
// next is built, so a stream holds two at most.
type stream struct {
	ctx    context.Context
	req    *Request
	ticket *gate.Ticket
	config Config

	begun   bool
	writing bool
	written chan error
	err     error
}

func newStream(ctx context.Context, req *Request, ticket *gate.Ticket, config Config) *stream {
	return &stream{ctx: ctx, req: req, ticket: ticket, config: config, written: make(chan error, 1)}
}

// send takes ownership of block and yields the permit. If the reader has kept
// up, that is a single step in which only a higher priority can take it.
func (s *stream) send(block *databuffer.Buffer) error {
	if s.writing && len(s.written) == 0 {
		return s.ticket.Yield(s.ctx, func() error { return s.writeNext(block) })
	}
	if err := s.writeNext(block); err != nil {
		return err
	}
	return s.ticket.Yield(s.ctx, nil)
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
		s.writing, s.err = false, <-s.written
	}
	return s.err
}

func (s *stream) writeNext(block *databuffer.Buffer) error {
	if err := s.await(); err != nil {
		block.Release()
		return err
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
	err = s.req.Sink(s.ctx, block)
}
