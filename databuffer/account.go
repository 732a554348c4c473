package databuffer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// An Account is told of the memory that buffers hold, and may refuse more.
// Implementations must be safe for concurrent use and comparable, as pointers
// are. Wherever an Account is accepted, nil means that nobody is charged.
//
// A page costs [PageSize], however full it is and however many handles share it. If a
// handle is forgotten, its pages are refunded when the garbage collector finds it.
type Account interface {
	// Charge adds bytes to the account, or returns an error and adds nothing.
	Charge(bytes int64) error
	// Refund returns bytes that were charged, possibly in other portions.
	Refund(bytes int64)
}

// A WaitingAccount is an [Account] that can wait for room, as a scheduler's ticket can.
type WaitingAccount interface {
	Account
	// AwaitCharge charges most bytes if there is room for them now, and otherwise
	// least, for which it may wait. It returns which, or an error and charges nothing.
	AwaitCharge(ctx context.Context, least, most int64) (int64, error)
}

type accountKey struct{}

// WithAccount returns a context that carries account. Builders and clients
// charge their pages to the account in their context.
func WithAccount(ctx context.Context, account Account) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// AccountFrom returns the account that ctx carries, or nil.
func AccountFrom(ctx context.Context) Account {
	account, _ := ctx.Value(accountKey{}).(Account)
	return account
}

// ErrOverBudget is wrapped by the error of a charge that a [Budget] refuses.
var ErrOverBudget = errors.New("databuffer: over budget")

// A Budget is an [Account] with a fixed limit, for use without a scheduler or
// beside one, as for a cache. The zero value counts and never refuses.
type Budget struct {
	// Limit is the most bytes in use at once. Zero means no limit.
	Limit int64

	used atomic.Int64
}

// Charge implements [Account].
func (b *Budget) Charge(bytes int64) error {
	for {
		used := b.used.Load()
		if b.Limit != 0 && bytes > b.Limit-used {
			return fmt.Errorf("%w: %d bytes in use and %d more wanted, limit %d", ErrOverBudget, used, bytes, b.Limit)
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			return nil
		}
	}
}

// Refund implements [Account].
func (b *Budget) Refund(bytes int64) { b.used.Add(-bytes) }

// InUse returns the bytes charged and not yet refunded.
func (b *Budget) InUse() int64 { return b.used.Load() }
