package main

import (
	"context"
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

// sendComparisons time the transports alone, on a result that is already built.
func sendComparisons() []comparison {
	return []comparison{
		{name: "send/tcp", unit: gigabytesPerSecond, target: 0.95, setUp: setUpSendTCP},
		{name: "send/gnet", unit: gigabytesPerSecond, target: 0.9, setUp: setUpSendGnet},
		{name: "send/grpc", unit: gigabytesPerSecond, target: 1.5, setUp: setUpSendGRPC},
	}
}

const (
	sendBytes       = 64 << 20
	numericRowBytes = 40
)

// A readyResult is about sendBytes of the numeric workload, in pages. As a
// [sched.Scheduler], it answers every request with them.
type readyResult struct {
	workload workload.Workload
	rows     int64
	bytes    int
	blocks   []*databuffer.Buffer // if the result is for streaming
	last     *databuffer.Buffer   // the whole table, or the closing one
}

func newReadyResult(f *fixture, streamed bool) (*readyResult, error) {
	r := &readyResult{rows: int64(f.sized(sendBytes) / numericRowBytes)}
	r.workload, _ = workload.Named("numeric")
	keep := func(table *databuffer.Buffer) *databuffer.Buffer {
		f.cleanUp(table.Release)
		r.bytes += table.Len()
		return table
	}
	var options datatable.Options
	if streamed {
		options.Emit = func(block *databuffer.Buffer) error {
			r.blocks = append(r.blocks, keep(block))
			return nil
		}
	}
	b := datatable.NewBuilder(f.ctx, r.workload.Schema(), options)
	defer b.Release()
	if err := r.workload.Generate(b, r.rows); err != nil {
		return nil, err
	}
	finish := b.Finish
	if streamed {
		if err := b.Flush(); err != nil {
			return nil, err
		}
		finish = datatable.Notes{}.Encode
	}
	last, err := finish()
	if err != nil {
		return nil, err
	}
	r.last = keep(last)
	return r, nil
}

// SubmitResponse needs a request with a sink if the result is for streaming.
func (r *readyResult) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	future := new(sched.Future)
	go func() {
		for _, block := range r.blocks {
			if err := req.Sink(ctx, block.Retain()); err != nil {
				future.Settle(nil, err)
				return
			}
		}
		future.Settle(r.last.Retain(), nil)
	}()
	return future
}

// verify compares every cell of the tables that fetch visits with the result.
func (r *readyResult) verify(fetch func(visit func(*datatable.Table) error) error) error {
	return verify(r.workload, int(r.rows), fetch)
}

// visitBytes lends a serialized table to visit.
func visitBytes(serialized []byte, visit func(*datatable.Table) error) error {
	buf := databuffer.Wrap(serialized)
	defer buf.Release()
	return visitBuffer(buf, visit)
}

// checkSize keeps a timed job from winning with an error reply. A response may be
// longer than the result, since our servers add a request id to each table.
func (r *readyResult) checkSize(received int) error {
	if received < r.bytes {
		return fmt.Errorf("got %d bytes, want at least %d", received, r.bytes)
	}
	return nil
}
