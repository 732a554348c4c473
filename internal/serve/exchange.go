package serve

import (
	"cmp"
	"context"
	"errors"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
)

// A Stream is one request on a transport that gives each a goroutine, and whose writes block.
type Stream interface {
	// Context ends when the peer has gone.
	Context() context.Context
	// Receive waits for the request and decodes it into req.
	Receive(req *sched.Request) (Arrival, error)
	// Write sends one table, and reports whether the connection took all of it.
	Write(w Write, part Part) (written bool, err error)
}

// A Part is which table of a response one is.
type Part uint8

// The parts.
const (
	Whole   Part = iota // all of a response that is not streamed
	Block               // rows of a stream
	Closing             // the end of a stream
)

// Exchange answers stream's request, and returns when the response has left.
// Refusals and failures are sent as tables, so its error is one that could not be,
// or with an [Encoder] the one that it ends with.
func (s *Server) Exchange(conn *Conn, stream Stream) (err error) {
	x := &exchange{stream: stream, finished: make(chan Response, 1)}
	s.Init(stream.Context(), &x.Call, conn, x)
	x.sender = conn.NewSender(s.WriteTimeout, x.SetStalled, x.Cancel)
	defer x.sender.Close()
	defer x.End()

	defer conn.inFlight.Add(-1)
	arrival, overLimit, err := x.receive(stream.Receive)
	if err != nil {
		return err
	}
	if arrival.Encoder != nil {
		x.encoder, x.offer, x.encoderBytes = arrival.Encoder, x.offerToEncoder, arrival.EncoderBytes
	}
	if arrival.Answer != nil {
		x.onAdmission = func() { x.finished <- Response{} }
	}
	x.start(arrival, overLimit)
	response := <-x.finished
	if arrival.Answer != nil && !response.Refused {
		response.Err = x.answer(arrival.Answer)
	}
	err = x.sendResponse(response)
	if errors.Is(err, ErrWriteTimeout) {
		s.Logger.Warn("tablewire: ending a call whose reader is stuck", "peer", arrival.Peer.Addr)
	}
	return err
}

// An exchange is the [Link] of a [Stream].
type exchange struct {
	Call
	stream   Stream
	sender   *Sender
	finished chan Response

	encoder Encoder
	size    int64 // of the encoder's tables, and of the rows that it took as they were
	partial error
}

func (x *exchange) Send(ctx context.Context, block *databuffer.Buffer) error {
	if x.encoder != nil {
		return x.encode(ctx, block)
	}
	return x.send(ctx, block, Block)
}

func (x *exchange) Finish(response Response) { x.finished <- response }

func (x *exchange) Shed(cause error) { x.sender.Shed(cause) }

// AwaitRoom never waits, since the transport's own flow control is for each stream.
func (*exchange) AwaitRoom() func(context.Context) error { return nil }

func (x *exchange) sendResponse(response Response) error {
	if x.encoder != nil {
		return x.endEncoded(response)
	}
	ctx := x.stream.Context()
	if !x.streaming {
		return x.send(ctx, response.Last, Whole)
	}
	var err error
	if response.Block != nil {
		err = x.send(ctx, response.Block, Block)
	}
	if err != nil {
		response.Last.Release()
		return err
	}
	return x.send(ctx, response.Last, Closing)
}

func (x *exchange) send(ctx context.Context, table *databuffer.Buffer, part Part) error {
	err := x.sender.Send(ctx, table, x.writer(table.Len(), part))
	if err != nil {
		x.Drop()
	}
	return err
}

func (x *exchange) writer(size int, part Part) func(Write) error {
	return func(w Write) error {
		written, err := x.stream.Write(w, part)
		if written {
			x.Wrote(size, size)
		} else if cmp.Or(err, x.stream.Context().Err()) != nil {
			x.Drop()
		}
		return err
	}
}
