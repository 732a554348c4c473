package sched

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/delivery"
)

// Process answers req and returns once the handler has stopped, which suits a
// worker of a scheduler that has a queue of its own. The request still passes
// r's gate, which counts its pages. The caller releases the buffer whatever the
// error is.
func (r *Runner) Process(ctx context.Context, req *Request) (*databuffer.Buffer, error) {
	return r.SubmitResponse(ctx, req).Wait(context.WithoutCancel(ctx))
}

// NewTask puts off [Runner.Process] until run is called, for a scheduler that
// returns the future now and queues run. If ctx ends first, the future fails
// without waiting for run. Calling run after that, or twice, does nothing.
func (r *Runner) NewTask(ctx context.Context, req *Request) (run func(), future *Future) {
	future = &Future{origin: r.originOf(req, delivery.From(ctx))}
	process := func() { future.Settle(r.Process(ctx, req)) }
	// If ctx ends before run is called, process the request anyway. The gate then refuses it
	// at once, which fails the future with the right error.
	claim := context.AfterFunc(ctx, process)
	return func() {
		if claim() {
			process()
		}
	}, future
}

// Submit answers req with one contiguous copy of the whole table. It ignores
// the request's Sink.
//
// Servers call the Submit of a type that embeds a Runner and declares only that
// method. It may call this one, which never calls back into it.
//
// Deprecated: Use [Runner.SubmitResponse], which copies nothing and can stream.
func (r *Runner) Submit(ctx context.Context, req *Request) *BytesFuture {
	whole := *req
	whole.Sink = nil
	return r.SubmitResponse(ctx, &whole).Bytes()
}

// Bytes becomes f's consumer, and returns a future of a contiguous copy of its
// table. No account is charged for the copy.
//
// Deprecated: Use [Future.Wait] or [Future.Then], which copy nothing.
func (f *Future) Bytes() *BytesFuture {
	copied := &BytesFuture{origin: f.origin}
	f.Then(func(table *databuffer.Buffer, err error) {
		var data []byte
		if table != nil {
			data = table.Bytes()
			table.Release()
		}
		copied.Settle(data, err)
	})
	return copied
}

// A BytesFuture is a serialized table in one slice, which may not be ready yet.
// The zero value is unsettled. A partial result gives both a slice and an
// error. It may have several consumers, which then share the slice.
//
// Deprecated: Use [Future].
type BytesFuture struct {
	origin origin

	mu        sync.Mutex
	settled   bool
	consumers []func([]byte, error)
	table     []byte
	err       error
}

// Settle gives the future its outcome. Only the first call counts. Servers send
// table without copying it, so the caller must never change or reuse it.
func (f *BytesFuture) Settle(table []byte, err error) {
	if len(table) == 0 {
		table = nil
		if err == nil {
			err = fmt.Errorf("%w: the scheduler gave neither a table nor an error", ErrInternal)
		}
	}
	f.mu.Lock()
	consumers := f.consumers
	if !f.settled {
		f.settled, f.consumers, f.table, f.err = true, nil, table, err
	}
	f.mu.Unlock()

	// They are deferred so that a panic which unwinds past here skips none.
	for _, consume := range slices.Backward(consumers) {
		defer f.origin.deliver(nil, func() { consume(table, err) })
	}
}

// Then calls consume with the outcome: now, if there is one, and otherwise on
// the goroutine that settles the future. It must not block. A panic in it is
// handled as in [Future.Then].
func (f *BytesFuture) Then(consume func(table []byte, err error)) {
	f.mu.Lock()
	settled := f.settled
	if !settled {
		f.consumers = append(f.consumers, consume)
	}
	f.mu.Unlock()

	if settled {
		f.origin.deliver(nil, func() { consume(f.table, f.err) })
	}
}

// Wait returns the outcome, or ctx's error if that ends first. That does not
// stop the request, which follows the context that it was submitted with.
func (f *BytesFuture) Wait(ctx context.Context) ([]byte, error) {
	ready := make(chan struct{})
	f.Then(func([]byte, error) { close(ready) })
	select {
	case <-ready:
	case <-ctx.Done():
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.settled {
		return nil, ctx.Err()
	}
	return f.table, f.err
}
