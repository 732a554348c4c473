package databuffer

import (
	"context"
	"io"
	"sync"
)

// maxBatch is the most pages that a Writer charges for in one call.
const maxBatch = 8

// A Writer fills pages and hands them over as a [Buffer]. The zero value is
// ready to use. A Writer is not safe for concurrent use and must not be copied.
// It ends with Finish or Release, after which it is empty and can be used again.
type Writer struct {
	// Account is charged for the pages. Nil charges nobody.
	Account Account

	page []byte // the page being filled
	used int    // bytes of it written

	filled int // bytes in full

	// mu is held to change the fields below, which Abandon reads from another goroutine.
	mu        sync.Mutex
	current   *block
	full      *chain
	ahead     [maxBatch]*block // charged, not yet begun
	nAhead    int
	abandoned bool
}

// Len returns the number of bytes written.
func (w *Writer) Len() int { return w.filled + w.used }

// BorrowSpare returns the unwritten rest of the current page, to be filled in
// place and then claimed with [Writer.Advance]. It is empty when [Writer.Grow]
// is needed, and valid until Finish or Release.
//
// Pages are not zeroed: the slice holds an earlier owner's bytes, so fill all
// that you claim.
func (w *Writer) BorrowSpare() []byte { return w.page[w.used:] }

// Advance counts the first n bytes of [Writer.BorrowSpare] as written.
func (w *Writer) Advance(n int) {
	if uint(n) > uint(len(w.page)-w.used) {
		panic("databuffer: Advance past the end of the page")
	}
	w.used += n
}

// Grow begins a new page if the current one is full. Its error is the account's.
func (w *Writer) Grow() error {
	if w.used < len(w.page) {
		return nil
	}
	if w.nAhead > 0 {
		return w.nextPage(0)
	}
	count, err := chargePages(w.Account, w.batchSize())
	if err != nil {
		return err
	}
	return w.nextPage(count)
}

// GrowContext is [Writer.Grow], but waits for room if the account is a [WaitingAccount].
func (w *Writer) GrowContext(ctx context.Context) error {
	if account, ok := w.Account.(WaitingAccount); ok && w.needsBatch() {
		charged, err := account.AwaitCharge(ctx, PageSize, int64(w.batchSize())*PageSize)
		if err != nil {
			return err
		}
		return w.nextPage(int(charged / PageSize))
	}
	return w.Grow()
}

func (w *Writer) needsBatch() bool { return w.used == len(w.page) && w.nAhead == 0 }

// batchSize is how many pages to take ahead of need: at most an eighth of what is
// written, so that a long output rarely takes the account's lock and a short one wastes nothing.
func (w *Writer) batchSize() int { return min(maxBatch, max(1, w.Len()/PageSize/8)) }

// chargePages charges for count pages or, failing that, for one.
func chargePages(account Account, count int) (int, error) {
	if account == nil {
		return count, nil
	}
	err := account.Charge(int64(count) * PageSize)
	if err != nil && count > 1 {
		return 1, account.Charge(PageSize)
	}
	return count, err
}

// nextPage takes the pages that have just been charged for, and begins the next one.
func (w *Writer) nextPage(charged int) error {
	w.mu.Lock()
	if w.abandoned {
		w.mu.Unlock()
		var back refunds
		back.add(w.Account, int64(charged)*PageSize)
		back.flush()
		return errAbandoned
	}
	defer w.mu.Unlock()
	for i := range charged {
		w.ahead[charged-1-i] = takePage(w.Account) // they are begun from the end
	}
	w.nAhead += charged
	w.closePage()
	w.nAhead--
	w.current, w.ahead[w.nAhead] = w.ahead[w.nAhead], nil
	w.page = w.current.page[:]
	return nil
}

func (w *Writer) closePage() {
	if w.used == 0 {
		return
	}
	if w.full == nil {
		w.full = newChain(1)
	}
	w.full.add(w.page[:w.used], w.current)
	w.filled += w.used
	w.current, w.page, w.used = nil, nil, 0
}

// Write implements [io.Writer]. It fails only if the account refuses a page.
func (w *Writer) Write(p []byte) (int, error) { return write(w, p) }

// WriteString implements [io.StringWriter].
func (w *Writer) WriteString(s string) (int, error) { return write(w, s) }

func write[S string | []byte](w *Writer, data S) (int, error) {
	total := 0
	for total < len(data) {
		if err := w.Grow(); err != nil {
			return total, err
		}
		n := copy(w.BorrowSpare(), data[total:])
		w.used += n
		total += n
	}
	return total, nil
}

// ReadFrom implements [io.ReaderFrom]. It reads straight into pages.
//
// It needs room in a page to see the input end, so input that ends on a page's edge takes
// one more page. An [io.LimitedReader] that reaches its limit does not.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) {
	var total int64
	for {
		// Input that ends on a page's edge must not be charged one more page.
		if limited, ok := r.(*io.LimitedReader); ok && limited.N <= 0 {
			return total, nil
		}
		if err := w.Grow(); err != nil {
			return total, err
		}
		n, err := r.Read(w.BorrowSpare())
		w.Advance(n)
		total += int64(n)
		if err == io.EOF {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
}

// Finish returns what was written, and empties w.
func (w *Writer) Finish() *Buffer {
	w.mu.Lock()
	w.closePage()
	c := w.full
	w.full, w.filled = nil, 0
	w.mu.Unlock()
	if c == nil {
		c = newChain(0)
	}
	w.Release()
	return newBuffer(c)
}

// Release discards what was written. It does nothing after Finish, so it can be deferred.
func (w *Writer) Release() {
	ahead, nAhead, current, full := w.ahead, w.nAhead, w.current, w.full
	if nAhead == 0 && current == nil && full == nil {
		return
	}
	w.mu.Lock()
	w.ahead, w.nAhead, w.current, w.full = [maxBatch]*block{}, 0, nil, nil
	w.mu.Unlock()
	w.page, w.used, w.filled = nil, 0, 0

	var back refunds
	for _, blk := range ahead[:nAhead] {
		blk.release(&back)
	}
	if current != nil {
		current.release(&back)
	}
	back.flush()
	if full != nil {
		full.release()
	}
}
