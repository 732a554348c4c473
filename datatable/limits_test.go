package datatable_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

var huge = strings.Repeat("x", 200*page)

// growers each make one section grow, by at least 4 bytes a call.
var growers = map[string]struct {
	typ datatable.Type
	set func(b *builder, row int)
}{
	"fixed":       {datatable.TypeInt, func(b *builder, _ int) { b.Int(1) }},
	"nulls":       {datatable.TypeInt, func(b *builder, _ int) { b.Null() }},
	"dictionary":  {datatable.TypeString, func(b *builder, row int) { b.String(fmt.Sprintf("%0100d", row)) }},
	"variable":    {datatable.TypeIntArray, func(b *builder, _ int) { b.IntArray(make([]int32, 100)) }},
	"huge string": {datatable.TypeString, func(b *builder, _ int) { b.String(huge) }},
	"huge bytes":  {datatable.TypeBytes, func(b *builder, _ int) { b.Bytes([]byte(huge)) }},
}

func addUntilError(t *testing.T, b *builder, set func(*builder, int)) error {
	for row := range 100 * page {
		set(b, row)
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	t.Fatal("the builder never stopped")
	return nil
}

func TestSizeLimitStopsWithinAPage(t *testing.T) {
	for name, grower := range growers {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			const limit = 5*page + 100
			budget := new(databuffer.Budget)
			b := datatable.NewBuilder(databuffer.WithAccount(t.Context(), budget), schemaOf(grower.typ), datatable.Options{MaxBytes: limit})
			defer b.Release()
			err := addUntilError(t, b, grower.set)
			require.ErrorIs(t, err, datatable.ErrTooLarge)
			var size *datatable.SizeError
			require.ErrorAs(t, err, &size)
			require.Less(t, size.Size, int64(limit+page+page/8))
			require.LessOrEqual(t, budget.InUse(), int64(7*page))
		})
	}
}

func TestCancellationStopsWithinAPage(t *testing.T) {
	for name, grower := range growers {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			budget, cause := new(databuffer.Budget), errors.New("client left")
			ctx, cancel := context.WithCancelCause(databuffer.WithAccount(t.Context(), budget))
			b := datatable.NewBuilder(ctx, schemaOf(grower.typ), datatable.Options{})
			defer b.Release()
			b.Null()
			require.NoError(t, b.EndRow())
			held := budget.InUse()
			cancel(cause)
			require.ErrorIs(t, addUntilError(t, b, grower.set), cause)
			require.Equal(t, held, budget.InUse())
		})
	}
}

func TestAccountRefusalStopsTheBuilder(t *testing.T) {
	for name, grower := range growers {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			budget := &databuffer.Budget{Limit: 5 * page}
			b := datatable.NewBuilder(databuffer.WithAccount(t.Context(), budget), schemaOf(grower.typ), datatable.Options{})
			require.ErrorIs(t, addUntilError(t, b, grower.set), databuffer.ErrOverBudget)
			b.Release()
			require.Zero(t, budget.InUse())
		})
	}
}

func TestSmallTableKeepsOnePage(t *testing.T) {
	budget := &databuffer.Budget{Limit: 3 * page} // one for each section, and none to spare
	b := datatable.NewBuilder(databuffer.WithAccount(t.Context(), budget), schemaOf(datatable.TypeString, datatable.TypeBytes), datatable.Options{})
	require.NoError(t, b.AppendColumns(datatable.Nulls(9), datatable.Nulls(9)))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	require.EqualValues(t, page, budget.InUse())
}

func TestTableCannotPassTwoGiB(t *testing.T) {
	databuffertest.CheckLeaks(t)
	b := newBuilder(t, datatable.Options{}, datatable.TypeLong)
	b.PretendRows(datatable.MaxTableBytes/8 - 100)
	err := addUntilError(t, b, func(b *builder, _ int) { b.Long(1) })
	require.ErrorIs(t, err, datatable.ErrTooLarge)
	require.ErrorContains(t, err, "cannot pass 2 GiB, so stream the result")

	b = newBuilder(t, datatable.Options{})
	b.PretendRows(datatable.MaxTableBytes - 1)
	require.NoError(t, b.EndRow())
	require.ErrorContains(t, b.EndRow(), "rows, so stream the result")
}

func TestForgottenBuilderIsRefunded(t *testing.T) {
	budget := new(databuffer.Budget)
	b := datatable.NewBuilder(databuffer.WithAccount(t.Context(), budget), schemaOf(datatable.TypeString), datatable.Options{})
	b.String(huge)
	require.Greater(t, budget.InUse(), int64(len(huge)))
	require.NoError(t, b.EndRow())
	require.Eventually(t, func() bool { runtime.GC(); return budget.InUse() == 0 }, 10*time.Second, time.Millisecond)
}
