package sched

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
)

// A Future is a serialized table that may not be ready yet. The zero value is
// unsettled, so a scheduler makes one with new.
//
// It has one consumer, which calls either Wait or Then, once, and owns the
// buffer. A partial result gives both a buffer and an error, so release the
// buffer whatever the error is; releasing nil is harmless.
type Future struct {
	origin origin

	mu       sync.Mutex
	settled  bool
	consumed bool
	consumer func(*databuffer.Buffer, error)
	table    *databuffer.Buffer
	err      error
}

var errSecondConsumer = errors.New("sched: the future already has a consumer")

// Settle gives the future its outcome, and takes ownership of table. Only the
// first call counts; a later one releases its table.
func (f *Future) Settle(table *databuffer.Buffer, err error) {
	if table == nil && err == nil {
		err = fmt.Errorf("%w: the scheduler gave neither a table nor an error", ErrInternal)
	}
	f.mu.Lock()
	late, consumer := f.settled, f.consumer
	f.settled, f.consumer = true, nil
	if !late && consumer == nil {
		f.table, f.err = table, err
	}
	f.mu.Unlock()

	if late {
		table.Release()
	} else if consumer != nil {
		f.origin.deliver(table, func() { consumer(table, err) })
	}
}

// Then calls consume with the outcome: now, if there is one, and otherwise on
// the goroutine that settles the future. It must not block.
//
// A panic in consume is logged, and its table is left to the garbage collector. If
// the outcome came from a [Runner] under a server, the client gets [ErrInternal].
//
// A future that your own goroutine settles does not know its request, so a panic would
// leave the client waiting. There, have consume defer a Settle of the outer future with an
// error. Only the first Settle counts.
func (f *Future) Then(consume func(table *databuffer.Buffer, err error)) {
	f.mu.Lock()
	second, settled, table, err := f.consumed, f.settled, f.table, f.err
	f.consumed, f.table = true, nil
	if !second && !settled {
		f.consumer = consume
	}
	f.mu.Unlock()

	if second {
		f.origin.deliver(nil, func() { consume(nil, errSecondConsumer) })
	} else if settled {
		f.origin.deliver(table, func() { consume(table, err) })
	}
}

// Wait returns the outcome. If ctx ends first it returns ctx's error, and the
// future releases the table when it comes. That does not stop the request,
// which follows the context that it was submitted with.
func (f *Future) Wait(ctx context.Context) (*databuffer.Buffer, error) {
	type outcome struct {
		table *databuffer.Buffer
		err   error
	}
	ready := make(chan outcome, 1)
	var gone bool // guarded by f.mu
	f.Then(func(table *databuffer.Buffer, err error) {
		f.mu.Lock()
		unwanted := gone
		if !unwanted {
			ready <- outcome{table, err}
		}
		f.mu.Unlock()
		if unwanted {
			table.Release()
		}
	})
	select {
	case o := <-ready:
		return o.table, o.err
	case <-ctx.Done():
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	gone = true
	select {
	case o := <-ready:
		return o.table, o.err
	default:
		return nil, ctx.Err()
	}
}
