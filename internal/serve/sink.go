package serve

import (
	"context"
	"fmt"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
)

var errSinkMisused = fmt.Errorf("%w: the scheduler sent a block out of turn", sched.ErrInternal)

// A blockOrder makes sure that a stream's blocks are sent one at a time and before its
// last table, even if the scheduler misuses the sink.
type blockOrder struct {
	mu       sync.Mutex
	sending  bool
	ended    bool
	conclude func() // waits for the block that is being sent
	// lost is why a block went missing. The stream must then end in an error,
	// whatever the scheduler makes of it.
	lost error
}

// sendBlock is the sink that the scheduler sees.
func (c *Call) sendBlock(ctx context.Context, block *databuffer.Buffer) (err error) {
	if err := c.blocks.begin(); err != nil {
		block.Release()
		return err
	}
	err = errSinkMisused // the outcome if the code below panics, as it does on a released block
	defer func() { c.blocks.end(err) }()
	block, err = c.prepareBlock(block)
	if err != nil {
		return err
	}
	return c.link.Send(ctx, block)
}

// offerRows takes its turn among the blocks.
func (c *Call) offerRows(ctx context.Context, rows any) (taken bool, bytes int64, err error) {
	if err := c.blocks.begin(); err != nil {
		return false, 0, err
	}
	defer func() { c.blocks.end(err) }()
	return c.offer(ctx, rows)
}

// begin also fails once a block is lost, so that a stream never has a gap.
func (o *blockOrder) begin() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lost == nil && (o.sending || o.ended) {
		o.lost = errSinkMisused
	}
	if o.lost == nil {
		o.sending = true
	}
	return o.lost
}

func (o *blockOrder) end(err error) {
	o.mu.Lock()
	if o.lost == nil {
		o.lost = err
	}
	conclude := o.conclude
	o.sending, o.conclude = false, nil
	o.mu.Unlock()
	if conclude != nil {
		conclude()
	}
}

// close refuses further blocks, and calls conclude as soon as none is being sent.
func (o *blockOrder) close(conclude func()) {
	o.mu.Lock()
	sending := o.sending
	o.ended = true
	if sending {
		o.conclude = conclude
	}
	o.mu.Unlock()
	if !sending {
		conclude()
	}
}

func (o *blockOrder) loss() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lost
}
