package serve

import (
	"cmp"
	"context"
	"errors"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched"
)

// An Encoder puts one streamed response in the format that its client asked for,
// such as Arrow or CSV. Its methods are called one at a time.
//
// Under a Runner, Encode and Offer run under the request's permit, and out charges
// its memory and ends its time slices.
type Encoder interface {
	// Encode sends the rows of block, which it does not keep.
	Encode(out Output, block *databuffer.Buffer) error
	// Offer sends rows that are not a table, if they are in the client's format already.
	Offer(out Output, rows any) (taken bool, err error)
	// End sends what completes the response, and returns the error that the call ends with.
	End(out Output, end Ending) error
}

// An Ending is how a response came out.
type Ending struct {
	// Table is the closing table, which stays the caller's.
	Table *databuffer.Buffer
	// Failure is why the request stopped. Partial is what its handler reported, and then went on.
	Failure, Partial error
}

// An Output takes the pieces that an [Encoder] makes, each of which becomes one [Stream.Write].
type Output struct {
	// Context has the request's account, and its time slices.
	Context context.Context
	x       *exchange
	permit  delivery.Permit // may be nil
	limited bool            // pieces count towards the request's size limit, since no table has
}

// Send takes ownership of piece. It waits only for the one before, so the next is made while this one is written.
func (o Output) Send(piece *databuffer.Buffer) error {
	waits := o.x.sender.Busy()
	err := o.Drain()
	if limit := o.x.Request.MaxResponseBytes; o.limited && err == nil {
		o.x.size += int64(piece.Len())
		if limit > 0 && o.x.size > limit {
			err = &datatable.SizeError{Size: o.x.size, Limit: limit}
		}
	}
	if err != nil {
		piece.Release()
		return err
	}
	o.post(piece)
	if slicer := timeslice.From(o.Context); waits { // the writer is the slower, and it lets the network be read
		slicer.Restart()
	} else if slicer == nil || !slicer.Helper {
		timeslice.PollNetwork() // on a busy server the piece is then written in this request's time
	}
	return nil
}

func (o Output) post(piece *databuffer.Buffer) {
	write := o.x.writer(piece.Len(), Block)
	if o.permit == nil {
		o.x.sender.Post(piece, write)
		return
	}
	o.permit.SetSending(true)
	o.x.sender.Post(piece, func(w Write) error {
		defer o.permit.SetSending(false)
		return write(w)
	})
}

// SendForeign is [Output.Send] for bytes that are not in the request's pages. It charges them
// first, so piece must be all of what was wrapped or adopted, and not a slice of it.
func (o Output) SendForeign(piece *databuffer.Buffer) error {
	err := o.Check()
	if err == nil {
		err = o.charge(piece)
	}
	if err != nil {
		piece.Release()
		return err
	}
	return o.Send(piece)
}

// charge moves piece to the request's account, and waits for room if it must.
func (o Output) charge(piece *databuffer.Buffer) error {
	account, ok := databuffer.AccountFrom(o.Context).(databuffer.WaitingAccount)
	if !ok || piece.MoveTo(account) == nil {
		return nil
	}
	if err := o.Drain(); err != nil { // the piece before may be all that is in the way
		return err
	}
	if _, err := account.AwaitCharge(o.Context, int64(piece.Len()), int64(piece.Len())); err != nil {
		return err
	}
	return piece.MoveTo(prepaid{account})
}

// A prepaid account has been charged already. A refund and a second charge
// would not do, since the refund goes to the next request that waits.
type prepaid struct{ databuffer.Account }

func (prepaid) Charge(int64) error { return nil }

// Drain waits, without the request's permit, until every piece has been written.
func (o Output) Drain() error {
	wait := func() error { return o.x.sender.Wait(o.Context) }
	if o.permit != nil && o.x.sender.Busy() {
		return o.permit.Pause(wait)
	}
	return wait()
}

// Check ends the request's time slice, if that is due. Call it every 100 µs or so.
func (o Output) Check() error {
	return cmp.Or(timeslice.From(o.Context).Check(o.Context), context.Cause(o.Context))
}

func (x *exchange) output(ctx context.Context) Output {
	permit := delivery.PermitFrom(ctx)
	if permit == nil {
		ctx = databuffer.WithAccount(ctx, nil) // this is not under the request's permit, and its ticket may have ended
	}
	return Output{Context: ctx, x: x, permit: permit}
}

func (x *exchange) encode(ctx context.Context, block *databuffer.Buffer) (err error) {
	defer block.Release()
	defer x.server.Recover(&err, "the result's format")
	x.size += int64(block.Len())
	x.notePartial(block)
	return x.encoder.Encode(x.output(ctx), block)
}

func (x *exchange) offerToEncoder(ctx context.Context, rows any) (taken bool, bytes int64, err error) {
	defer x.server.Recover(&err, "the result's format")
	out := x.output(ctx)
	out.limited = true
	before := x.size
	taken, err = x.encoder.Offer(out, rows)
	return taken, x.size - before, err
}

func (x *exchange) answer(answer func(context.Context, *sched.Request, func(any) error) error) (err error) {
	defer x.server.Recover(&err, "a call that runs no query")
	ctx, cancel := x.withTimeout()
	defer cancel()
	return answer(ctx, &x.Request, func(rows any) error {
		_, _, err := x.offerToEncoder(ctx, rows)
		return err
	})
}

// notePartial keeps the first errors that a table carries.
func (x *exchange) notePartial(table *databuffer.Buffer) {
	if x.partial == nil {
		outline, err := datatable.Peek(table)
		x.partial = cmp.Or(err, sched.ErrorFrom(outline.Exceptions))
	}
}

func (x *exchange) endEncoded(response Response) (err error) {
	ctx := x.stream.Context()
	defer func() {
		// Rows that came before a failure still go out ahead of it.
		if stuck := x.sender.Wait(ctx); stuck != nil {
			x.Drop()
			if err == nil || errors.Is(stuck, ErrWriteTimeout) {
				err = stuck
			}
		} else if err != nil && ctx.Err() != nil {
			x.Drop() // the peer left between two pieces, and will never read the error
		}
	}()
	defer response.Last.Release()
	defer x.server.Recover(&err, "the result's format")
	if response.Block != nil {
		if err := x.encode(ctx, response.Block); err != nil {
			return err
		}
	}
	if response.Err == nil && response.Last != nil {
		x.notePartial(response.Last)
	}
	return x.encoder.End(x.output(ctx), Ending{Table: response.Last, Failure: response.Err, Partial: x.partial})
}
