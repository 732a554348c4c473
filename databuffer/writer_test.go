package databuffer_test

import (
	"bytes"
	"context"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func TestEveryWayToFillAWriter(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for name, fill := range map[string]func(*databuffer.Writer, []byte) error{
		"Write":       func(w *databuffer.Writer, p []byte) error { _, err := w.Write(p); return err },
		"WriteString": func(w *databuffer.Writer, p []byte) error { _, err := w.WriteString(string(p)); return err },
		"ReadFrom": func(w *databuffer.Writer, p []byte) error {
			_, err := w.ReadFrom(iotest.HalfReader(bytes.NewReader(p)))
			return err
		},
		"BorrowSpare": func(w *databuffer.Writer, p []byte) (err error) {
			for len(p) > 0 && err == nil {
				err = w.Grow()
				n := copy(w.BorrowSpare(), p)
				w.Advance(n)
				p = p[n:]
			}
			return err
		},
	} {
		var budget databuffer.Budget
		w := databuffer.Writer{Account: &budget} // used again after each Finish
		for _, size := range []int{0, 1, page - 1, page, page + 1, 41*page + 3} {
			data, before := noise(size), databuffer.PagesInUse()
			require.NoError(t, fill(&w, data[:size/3]))
			require.NoError(t, fill(&w, data[size/3:]))
			require.Equal(t, size, w.Len())
			buf := w.Finish()
			w.Release()
			pages := int64(size+page-1) / page
			require.Equal(t, pages*page, budget.InUse(), "%s of %d bytes", name, size)
			require.Equal(t, pages, databuffer.PagesInUse()-before)
			require.True(t, bytes.Equal(data, buf.Bytes()), "%s of %d bytes", name, size)
			buf.Release()
		}
	}
}

func TestWriterUsesItsWholeBudgetAndNoMore(t *testing.T) {
	databuffertest.CheckLeaks(t)
	budget := databuffer.Budget{Limit: 70 * page}
	w := databuffer.Writer{Account: &budget}
	n, err := w.Write(noise(71 * page))
	require.ErrorIs(t, err, databuffer.ErrOverBudget)
	require.Equal(t, 70*page, n)
	w.Release()

	read, err := w.ReadFrom(io.LimitReader(bytes.NewReader(noise(71*page)), 70*page))
	require.NoError(t, err)
	require.EqualValues(t, 70*page, read)
	w.Release()
	require.Zero(t, budget.InUse())
}

func TestReadFromKeepsWhatCameBeforeAnError(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var w databuffer.Writer
	defer w.Release()
	n, err := w.ReadFrom(io.MultiReader(bytes.NewReader(noise(9)), iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.EqualValues(t, 9, n)
	require.Equal(t, 9, w.Len())
	require.Panics(t, func() { w.Advance(page) })
	require.Panics(t, func() { w.Advance(-1) })
}

// A patientBudget makes room when it is waited for.
type patientBudget struct {
	databuffer.Budget
	waits int
}

func (b *patientBudget) AwaitCharge(ctx context.Context, least, most int64) (int64, error) {
	if b.Charge(most) == nil {
		return most, nil
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	b.waits++
	b.Limit = max(b.Limit, b.InUse()+least)
	return least, b.Charge(least)
}

func TestGrowContextWaitsForAPageWhereGrowFails(t *testing.T) {
	databuffertest.CheckLeaks(t)
	budget := &patientBudget{Budget: databuffer.Budget{Limit: 40 * page}}
	w := databuffer.Writer{Account: budget}
	defer w.Release()
	for range 42 {
		require.NoError(t, w.GrowContext(t.Context()))
		require.NoError(t, w.GrowContext(t.Context()), "the page is not full")
		w.Advance(page)
	}
	require.EqualValues(t, 42*page, budget.InUse())
	require.Positive(t, budget.waits)
	require.ErrorIs(t, w.Grow(), databuffer.ErrOverBudget)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, w.GrowContext(ctx), context.Canceled)
}
