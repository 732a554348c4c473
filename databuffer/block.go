package databuffer

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tablewire/tablewire/internal/pagetrack"
)

// PageSize is the size of a page in bytes. No segment of a [Buffer] is larger.
const PageSize = 16 << 10

// A block is the storage behind segments: a pooled page, or foreign bytes.
// Each segment that points into it holds one reference.
type block struct {
	refs   atomic.Int32
	charge *charge

	page  *[PageSize]byte // nil for foreign bytes
	trace pagetrack.ID
	// abandoned is set once the block is no longer charged or counted. Its page is then left
	// to the garbage collector, and never pooled.
	abandoned atomic.Bool

	free  func()    // foreign bytes only; may be nil
	watch sync.Once // adds the cleanup for foreign bytes; a page has one from the start
}

var pagePool = sync.Pool{New: func() any {
	blk := &block{page: new([PageSize]byte), charge: &charge{bytes: PageSize}}
	runtime.AddCleanup(blk, refundForgotten, blk.charge)
	return blk
}}

var pagesInUse atomic.Int64

// PagesInUse returns how many pages this process has taken and not released.
// A page whose handle was forgotten stays in the count, so leaks show.
func PagesInUse() int64 { return pagesInUse.Load() }

// refundForgotten runs when the garbage collector frees a block, and refunds it if its
// handle was never released. Such a page is not pooled again, since somebody may still
// hold bytes borrowed from it.
func refundForgotten(c *charge) {
	if account := c.assign(nil); account != nil {
		account.Refund(c.bytes)
	}
}

// takePage returns a page that the caller has already charged to account.
func takePage(account Account) *block {
	blk := pagePool.Get().(*block)
	blk.refs.Store(1)
	blk.charge.assign(account)
	blk.trace = pagetrack.Taken()
	pagesInUse.Add(1)
	return blk
}

// chargeTo makes account the payer and returns the previous one.
func (b *block) chargeTo(account Account) Account {
	if b.page == nil && account != nil {
		b.watch.Do(func() { runtime.AddCleanup(b, refundForgotten, b.charge) })
	}
	return b.charge.assign(account)
}

func (b *block) release(back *refunds) {
	if b.refs.Add(-1) > 0 {
		return
	}
	back.add(b.charge.assign(nil), b.charge.bytes)
	pagetrack.Released(b.trace)
	if b.page == nil {
		if b.free != nil {
			b.free()
		}
		return
	}
	if b.abandoned.Load() {
		return
	}
	poison(b.page)
	pagesInUse.Add(-1)
	pagePool.Put(b)
}
