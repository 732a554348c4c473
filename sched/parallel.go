package sched

import (
	"context"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// Parallel calls build for each part from 0 to parts-1, on as many goroutines
// as the gate allows the request, and adds their rows to the answer. All count
// against the request's memory and size limits. The first error stops the others
// and fails the request. build must not use r.
//
// Each part's rows keep their order, but the parts are interleaved, a block at
// a time. A stream sends those blocks as they are; a whole response copies them
// into one table.
//
// Parts may run one at a time, as they do by default under the gate's worker limits, so one
// must never wait for another. See [Config.Parts].
func (r *Result) Parallel(schema datatable.Schema, parts int, build func(ctx context.Context, part int, rows *datatable.Builder) error) error {
	if !r.calls.enter() {
		return errResultEnded
	}
	defer r.leave()
	if !r.adopt(schema) {
		return r.err
	}
	var mu sync.Mutex
	var ended bool // keeps out the blocks of a goroutine that a part left behind
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		ended = true
	}()
	options := datatable.Options{BlockBytes: r.config.BlockBytes, Emit: func(block *databuffer.Buffer) error {
		defer block.Release()
		mu.Lock()
		defer mu.Unlock()
		if ended {
			return errResultEnded
		}
		return r.addBlock(block)
	}}
	if limit := r.req.MaxResponseBytes; limit > 0 {
		// The limit is applied as blocks arrive, so a small one needs small blocks.
		options.BlockBytes = int(min(int64(options.BlockBytes), limit))
	}
	return r.fail(r.ticket.FanOut(r.ctx, parts, func(ctx context.Context, part int) error {
		rows := datatable.NewBuilder(ctx, schema, options)
		defer rows.Abandon(nil) // a part that failed may have left a goroutine writing
		if err := build(ctx, part, rows); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return rows.Flush()
	}))
}

func (r *Result) addBlock(block *databuffer.Buffer) error {
	if r.stream != nil {
		return r.forward(block)
	}
	table, err := datatable.Decode(block)
	if err != nil {
		return err
	}
	defer table.Release()
	return r.addRows(table)
}
