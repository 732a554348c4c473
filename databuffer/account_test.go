package databuffer_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func TestAccountTravelsInAContext(t *testing.T) {
	budget := new(databuffer.Budget)
	require.Nil(t, databuffer.AccountFrom(t.Context()))
	require.Same(t, budget, databuffer.AccountFrom(databuffer.WithAccount(t.Context(), budget)))
}

type countingAccount struct{ charges, refunds int }

func (a *countingAccount) Charge(int64) error { a.charges++; return nil }
func (a *countingAccount) Refund(int64)       { a.refunds++ }

func TestAccountsAreCalledInBatches(t *testing.T) {
	var account countingAccount
	written(t, &account, make([]byte, 512*page)).Release()
	require.Less(t, account.charges, 512/5)
	require.LessOrEqual(t, account.refunds, 2)
}

func TestMoveTo(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var request databuffer.Budget
	pages, foreign := written(t, &request, noise(2*page)), databuffer.Wrap(noise(page+10))
	twice := databuffer.Join(pages, foreign, pages, foreign)
	pages.Release()
	foreign.Release()
	const size = 3*page + 10

	small := databuffer.Budget{Limit: size - 1}
	require.ErrorIs(t, twice.MoveTo(&small), databuffer.ErrOverBudget)
	require.Zero(t, small.InUse())
	require.EqualValues(t, 2*page, request.InUse())

	cache := databuffer.Budget{Limit: size}
	for range 2 {
		require.NoError(t, twice.MoveTo(&cache), "a page is charged once, however often it appears")
		require.EqualValues(t, size, cache.InUse())
		require.Zero(t, request.InUse())
	}
	require.NoError(t, twice.MoveTo(nil))
	require.Zero(t, cache.InUse())
	twice.Release()
	require.Zero(t, cache.InUse())
}

func TestUnchargeSparesSharedPages(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var budget databuffer.Budget
	buf := written(t, &budget, noise(3*page))
	other, first := buf.Retain(), buf.Slice(0, 1)
	buf.Uncharge()
	require.EqualValues(t, 3*page, budget.InUse())

	other.Release()
	buf.Uncharge()
	require.EqualValues(t, page, budget.InUse())
	require.Equal(t, noise(3*page), buf.Bytes())

	buf.Release()
	first.Release()
	require.Zero(t, budget.InUse())
}

func TestForgottenMemoryIsRefundedButNotRecycled(t *testing.T) {
	data := noise(20*page + 1)
	for name, forget := range map[string]func(databuffer.Account) (borrowed []byte){
		"handle": func(a databuffer.Account) []byte { return written(t, a, data).BorrowAt(0) },
		"one of several handles": func(a databuffer.Account) []byte {
			buf := written(t, a, data)
			defer buf.Release()
			return buf.Slice(0, page).BorrowAt(0)
		},
		"writer": func(a databuffer.Account) []byte {
			w := databuffer.Writer{Account: a}
			require.NoError(t, w.Grow())
			first := w.BorrowSpare()
			_, err := w.Write(data)
			require.NoError(t, err)
			return first
		},
		"foreign bytes": func(a databuffer.Account) []byte {
			buf := databuffer.Wrap(data)
			require.NoError(t, buf.MoveTo(a))
			return buf.BorrowAt(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			budget := new(databuffer.Budget)
			borrowed := forget(budget)
			require.Eventually(t, func() bool { runtime.GC(); return budget.InUse() == 0 }, 10*time.Second, time.Millisecond)
			written(t, nil, make([]byte, 64*page)).Release()
			require.Equal(t, data[:page], borrowed)
		})
	}
}
