package serve

import (
	"context"
	"reflect"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/delivery"
)

// attempts tracks the times that a call's request has been given to a Runner. A scheduler
// that wraps a Runner may do so several times, as for a retry, or never.
type attempts struct {
	mu        sync.Mutex
	waiting   int
	holders   []delivery.Holder // of those that have begun
	first     [1]delivery.Holder
	withdrawn bool
	asked     bool // a Runner has had the request

	vouched   *databuffer.Buffer
	vouchedID int64

	receipt delivery.Receipt
	ended   bool
	onEnd   func(delivery.Receipt)
}

func (a *attempts) enter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended {
		a.waiting++
	}
	return !a.ended
}

// leave ends a wait, and reports whether it was withdrawn.
func (a *attempts) leave() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting--
	if a.withdrawn {
		return ErrWithdrawn
	}
	return nil
}

// ruleOut reports whether the request went to a Runner and never began. If so, it also
// keeps the request from beginning later, so that the client can safely be told that it
// never ran.
func (a *attempts) ruleOut() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	never := a.asked && len(a.holders) == 0
	a.withdrawn = a.withdrawn || never
	return never
}

func (a *attempts) end() {
	a.mu.Lock()
	receipt, onEnd := a.receipt, a.onEnd
	a.ended, a.onEnd = true, nil
	a.mu.Unlock()
	if onEnd != nil {
		onEnd(receipt)
	}
}

func (a *attempts) hasVouchedFor(response *databuffer.Buffer, id int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.vouched == response && a.vouchedID == id
}

// withdraw answers the request with [ErrWithdrawn], if it is known to be waiting and no attempt has begun.
func (c *Call) withdraw() {
	a := &c.attempts
	a.mu.Lock()
	a.withdrawn = a.withdrawn || a.waiting > 0 && len(a.holders) == 0
	withdrawn := a.withdrawn
	a.mu.Unlock()
	if withdrawn {
		c.cancel(ErrWithdrawn)
	}
}

// withdrawIfDraining is for a drain that came too early to find the request waiting.
func (c *Call) withdrawIfDraining() {
	if c.conn.isDraining() {
		c.withdraw()
	}
}

// SetStalled says whether the response is stuck behind its reader. While it is, the link may be asked to shed it.
func (c *Call) SetStalled(stalled bool) {
	c.attempts.mu.Lock()
	holders := c.attempts.holders
	c.attempts.mu.Unlock()
	for _, holder := range holders {
		if stalled {
			holder.Stall(c.link.Shed)
		} else {
			holder.Unstall()
		}
	}
}

// Wrote notes that the connection took n bytes of a table of the given size.
func (c *Call) Wrote(n, size int) {
	a := &c.attempts
	a.mu.Lock()
	defer a.mu.Unlock()
	a.receipt.Bytes += int64(n)
	a.receipt.Dropped = a.receipt.Dropped || n < size
}

// Drop notes that some of the response will never be written.
func (c *Call) Drop() { c.Wrote(0, 1) }

// A route is a call as a Runner sees it. It implements [delivery.Route].
type route Call

func (r *route) Enter() bool {
	r.attempts.mu.Lock()
	r.attempts.asked = true
	r.attempts.mu.Unlock()
	return r.attempts.enter()
}

func (r *route) Leave() { _ = r.attempts.leave() }

func (r *route) Fail(err error) { (*Call)(r).conclude(nil, err) }

func (r *route) Begin(holder delivery.Holder) error {
	a := &r.attempts
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting--
	if a.withdrawn {
		return ErrWithdrawn
	}
	if a.holders == nil {
		a.holders = a.first[:0]
	}
	a.holders = append(a.holders, holder)
	return nil
}

func (r *route) AwaitRoom() func(context.Context) error { return r.link.AwaitRoom() }

func (r *route) OwnFormat() bool { return r.server.encoder != nil }

func (r *route) Encodes() bool { return r.offer != nil }

func (r *route) EncoderBytes() int64 { return r.encoderBytes }

func (r *route) Offering(sink func(context.Context, *databuffer.Buffer) error) delivery.Offer {
	c := (*Call)(r)
	// Functions cannot be compared, but their code can.
	if reflect.ValueOf(sink).Pointer() != reflect.ValueOf(c.ownSink).Pointer() {
		return nil
	}
	return c.offerRows
}

func (r *route) Vouch(response *databuffer.Buffer, id int64) {
	a := &r.attempts
	a.mu.Lock()
	defer a.mu.Unlock()
	a.vouched, a.vouchedID = response, id
}

func (r *route) OnEnd(report func(delivery.Receipt)) {
	a := &r.attempts
	a.mu.Lock()
	earlier, ended := a.onEnd, a.ended
	a.onEnd = report
	a.mu.Unlock()
	if earlier != nil {
		earlier(delivery.Receipt{})
	}
	if ended { // a scheduler that wraps the Runner has answered without it
		a.end()
	}
}
