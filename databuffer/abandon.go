package databuffer

import (
	"errors"

	"github.com/tablewire/tablewire/internal/pagetrack"
)

var errAbandoned = errors.New("databuffer: Writer used after Abandon")

// Abandon is for a writer that another goroutine may still be using, and is the
// only method that is safe then. Its pages are refunded and no longer count as
// in use, but they are left to the garbage collector and never reach another
// owner. The writer gets no more pages, even after Finish or Release.
func (w *Writer) Abandon() {
	var back refunds
	defer back.flush()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned = true
	for _, blk := range w.ahead[:w.nAhead] {
		blk.abandon(&back)
	}
	if w.current != nil {
		w.current.abandon(&back)
	}
	if w.full != nil {
		for _, s := range w.full.segments {
			s.block.abandon(&back)
		}
	}
}

// Abandon is for a handle whose owner is in doubt, as after a panic in the
// function that it was given to. It may have been released, be in use or be
// forgotten. The pages that only it holds are refunded and no longer count as in
// use, but they stay readable and are left to the garbage collector.
func (b *Buffer) Abandon() {
	if b == nil {
		return
	}
	c := b.chain.Load()
	if c == nil || !c.retainIfHeld() {
		return
	}
	defer c.release()
	if b.chain.Load() != c || c.refs.Load() > 2 {
		return // it was released meanwhile, or another handle shares its chain
	}
	var back refunds
	for blk := range c.unshared() {
		blk.abandon(&back)
	}
	back.flush()
}

func (c *chain) retainIfHeld() bool {
	for refs := c.refs.Load(); refs > 0; refs = c.refs.Load() {
		if c.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

// abandon refunds b, and stops counting it as in use. The caller must keep b's last
// reference from being released meanwhile.
func (b *block) abandon(back *refunds) {
	if b.abandoned.Swap(true) {
		return
	}
	back.add(b.charge.assign(nil), b.charge.bytes)
	if b.page != nil {
		pagetrack.Released(b.trace)
		pagesInUse.Add(-1)
	}
}
