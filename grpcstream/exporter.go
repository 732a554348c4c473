package grpcstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// An Exporter streams any bytes from a service's own method, in its own
// messages, on a server that was created with [ServerOption]. Only Gate is
// required. It is safe for concurrent use, and its fields must not change.
type Exporter struct {
	// Gate gives each export its turn, and counts its pages.
	Gate *gate.Gate
	// ChunkBytes is the payload of each message but the last. Zero means 1 MiB;
	// a stock client accepts messages of up to 4 MiB.
	ChunkBytes int
	// WriteTimeout is how long a peer has to take each chunk. Zero means 30 seconds.
	WriteTimeout time.Duration
	// Logger receives interceptors' panics, and a missing codec. Nil means [slog.Default].
	Logger *slog.Logger

	roster serve.Roster
	conns  grpcserve.Connections
}

// Listener is [Service.Listener] for exports. It sees no other calls, so those
// that share a connection with a stuck export end with it.
func (e *Exporter) Listener(listener net.Listener) net.Listener {
	return e.conns.Watch(listener, &e.roster, e.limits())
}

func (e *Exporter) limits() serve.Limits {
	return serve.Limits{WriteTimeout: e.WriteTimeout}.WithDefaults()
}

// Export waits for req's turn at the gate, calls write, and sends what it writes
// as copies of chunk, with the bytes in the field of the given name. It returns
// the error for the method to return, by [StatusError].
//
// One chunk at a time is held, in pages that are charged to the request. While
// the peer takes it, the request holds no permit. Any write may wait for memory,
// or give way as [gate.Checkpoint] does. A failed write fails the export, even if
// write ignores it, and so does the end of ctx. w is not safe for concurrent use.
// An export of no bytes sends no message.
func (e *Exporter) Export(stream grpc.ServerStream, req gate.Request, chunk proto.Message, field string, write func(ctx context.Context, w io.Writer) error) error {
	w := &chunkWriter{template: Message{Envelope: chunk, Field: field}, size: cmp.Or(e.ChunkBytes, datatable.DefaultBlockBytes)}
	_, err := w.template.field()
	if e.Gate == nil || e.ChunkBytes < 0 || e.WriteTimeout < 0 {
		err = errors.New("grpcstream: an Exporter needs a Gate, and its limits cannot be negative")
	}
	if err != nil {
		return StatusError(fmt.Errorf("%w: %w", sched.ErrInternal, err))
	}
	grpcserve.SendPlain(stream)
	conn := e.conns.Enter(stream.Context(), &e.roster)
	defer conn.Exit()
	w.stream, w.conn, w.log = stream, conn, serve.NewLog(e.Logger)
	w.sender = conn.NewSender(e.limits().WriteTimeout, w.setStalled, func(error) {})
	defer w.sender.Close()
	req.MinMemory = max(req.MinMemory, int64(w.size)+databuffer.PageSize)
	err = conn.Refusal()
	if err == nil {
		w.ticket, err = e.Gate.Acquire(stream.Context(), req)
	}
	if err != nil {
		return StatusError(err)
	}
	return StatusError(w.run(stream.Context(), write))
}

type chunkWriter struct {
	ctx      context.Context
	template Message
	size     int
	ticket   gate.Ticket
	stream   grpc.ServerStream
	conn     *grpcserve.Conn
	log      serve.Log
	sender   *serve.Sender
	pages    databuffer.Writer
	pacer    timeslice.Pacer
	err      error
}

var errExportEnded = errors.New("grpcstream: a write after the export has ended")

func (w *chunkWriter) run(ctx context.Context, write func(context.Context, io.Writer) error) error {
	defer w.ticket.Release()
	defer w.pages.Release()
	defer func() { w.err = errExportEnded }()
	w.ctx, w.pages.Account = databuffer.WithAccount(w.ticket.Context(ctx), w.ticket), w.ticket
	w.pacer = timeslice.NewPacer(w.ctx)
	// A write that stops quietly when its context ends must not pass for a whole export.
	err := write(w.ctx, w)
	err = cmp.Or(context.Cause(w.ctx), w.err, err)
	if err != nil || w.pages.Len() == 0 {
		return err
	}
	w.ticket.Release() // what is left is only waiting for the reader
	return w.send(ctx)
}

func (w *chunkWriter) Write(p []byte) (written int, _ error) {
	if w.err == nil {
		w.err = w.ctx.Err()
	}
	for written < len(p) && w.err == nil {
		var n int
		n, w.err = w.fillPage(p[written:][:min(len(p)-written, w.size-w.pages.Len())])
		written += n
		if w.pages.Len() == w.size {
			w.pacer.HandOver(func() { w.err = w.ticket.YieldTurn(w.ctx, func() error { return w.send(w.ctx) }) })
		}
	}
	if w.err != nil && !errors.Is(w.err, errExportEnded) && w.ctx.Err() != nil {
		w.err = context.Cause(w.ctx)
	}
	return written, w.err
}

// fillPage writes at most a page of p, so that one long write reaches many checks.
func (w *chunkWriter) fillPage(p []byte) (int, error) {
	if err := w.pacer.Step(w.ctx, 1); err != nil {
		return 0, err
	}
	if err := w.pages.GrowContext(w.ctx); err != nil {
		return 0, err
	}
	n := copy(w.pages.BorrowSpare(), p)
	w.pages.Advance(n)
	return n, nil
}

func (w *chunkWriter) send(ctx context.Context) error {
	m := w.template
	return w.sender.Send(ctx, w.pages.Finish(), func(chunk serve.Write) error {
		m.Payload = chunk.Payload
		_, err := w.conn.Write(w.stream, &m, chunk, w.log)
		return err
	})
}

func (w *chunkWriter) setStalled(stalled bool) {
	if stalled {
		w.ticket.Stall(w.sender.Shed)
	} else {
		w.ticket.Unstall()
	}
}
