package sched

import (
	"context"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/columnar"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A server that re-encodes blocks, as CSV or Arrow, does so in the request's sink.
// That is computing, so such a sink is called under the request's permit: on the handler's
// goroutine, or on its helper's. It is given a way to yield the permit while it waits for its reader.

const (
	// helpedBytes is what a stream with a helper may hold, besides its compressor. A stream reserves that by default.
	helpedBytes = 2 * datatable.DefaultBlockBytes
	// inlineBlockBytes lets the block being built, one that waits, the one being encoded and two pieces of text fit in helpedBytes.
	inlineBlockBytes = 448 << 10
	// columnBlockBytes is for blocks that need no encoding, so that only two are held.
	columnBlockBytes = 2 * inlineBlockBytes
)

// inline makes the stream call its sink directly.
func (r *Result) inline(route delivery.Route) {
	s := r.stream
	r.config.BlockBytes = min(r.config.BlockBytes, inlineBlockBytes)
	p := permit{s, timeslice.From(s.ctx).Holder.(encodingHost)} // a handler's context is the gate's
	p.SetSending(false)
	s.route, s.ctx = route, delivery.WithPermit(s.ctx, p)
	s.helper = newHelper(s.ctx, p.encodingHost, p.Pause, s.writeBeside)
}

// An encodingHost is a request whose sink encodes, as the gate sees it.
type encodingHost interface {
	host
	SetSending(bool)
}

// A permit is a stream's [delivery.Permit].
type permit struct {
	stream *stream
	encodingHost
}

func (p permit) Pause(wait func() error) error {
	s := p.stream
	return s.ticket.YieldTurn(s.ctx, func() error {
		s.blocked.beginWait()
		defer s.blocked.endWait()
		return wait()
	})
}

// writeBeside is write for the helper.
func (s *stream) writeBeside(ctx context.Context, block *databuffer.Buffer) error {
	s.blocked.beginHelp()
	defer s.blocked.endHelp()
	return s.write(ctx, block)
}

// sendInline takes ownership of block. If more are to follow, it may return before block is encoded.
func (s *stream) sendInline(block *databuffer.Buffer, more bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(block); err != nil {
		return err
	}
	s.begun = true
	// A small block is not worth a goroutine, and a large one leaves no room for the next.
	if size := block.Len(); more && inlineBlockBytes/2 < size && size <= inlineBlockBytes+inlineBlockBytes/8 && s.helper.available(helpedBytes+s.route.EncoderBytes()) {
		return s.helper.give(block)
	}
	if err := s.helper.join(); err != nil {
		block.Release()
		return err
	}
	return s.write(s.ctx, block)
}

// Offer gives the server rows in a form other than a table, such as an Arrow
// record batch. If the client reads that form, they are sent as they are, after
// the rows so far. Otherwise nothing happens, and taken is false.
//
// Handlers need not call it: arrowtable.Write does, and builds rows if it must.
func (r *Result) Offer(rows any) (taken bool, err error) {
	if !r.calls.enter() {
		return false, errResultEnded
	}
	defer r.leave()
	offer := r.offering()
	if r.err != nil || offer == nil {
		return false, r.err
	}
	if r.builder != nil {
		if err := r.builder.Flush(); err != nil {
			return false, r.fail(err)
		}
	}
	taken, err = r.stream.offerRows(offer, rows)
	return taken, r.fail(err)
}

// offering returns nil unless the server encodes rows, and can be given them directly.
func (r *Result) offering() delivery.Offer {
	if r.stream == nil || r.stream.route == nil {
		return nil
	}
	return r.stream.route.Offering(r.req.Sink)
}

// builderContext lets the builder offer its rows as columns.
func (r *Result) builderContext() context.Context {
	offer := r.offering()
	if offer == nil {
		return r.ctx
	}
	return columnar.WithOffer(r.ctx, min(r.stream.config.BlockBytes, columnBlockBytes), func(block *columnar.Block) (bool, error) {
		if r.calls.enter() { // the last block comes after the handler has returned
			defer r.leave()
		}
		return r.stream.offerRows(offer, block)
	})
}

func (s *stream) offerRows(offer delivery.Offer, rows any) (taken bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false, errStreamEnded
	}
	if err := s.helper.join(); err != nil {
		return false, s.explain(err)
	}
	taken, bytes, err := offer(s.ctx, rows)
	s.sent += bytes
	if taken && err == nil {
		s.begun = true
		err = s.ticket.YieldTurn(s.ctx, nil)
	}
	return taken, s.explain(err)
}

// Fail fails the request with err, as a mistake in building rows does, even if the
// handler goes on and returns nil. It returns the request's first error.
func (r *Result) Fail(err error) error {
	if !r.calls.enter() {
		return errResultEnded
	}
	defer r.leave()
	return r.fail(err)
}
