package datatable_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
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

func TestBuilderLimitsDecimals(t *testing.T) {
	databuffertest.CheckLeaks(t)
	longestParsed, err := datatable.ParseDecimal("-" + strings.Repeat("9", 150_000))
	require.NoError(t, err)
	tooLarge := datatable.Decimal{Unscaled: new(big.Int).Lsh(big.NewInt(1), 8*(64<<10-2)-1)}
	largest := datatable.Decimal{Unscaled: new(big.Int).Sub(tooLarge.Unscaled, big.NewInt(1))}

	b := newBuilder(t, datatable.Options{}, datatable.TypeBigDecimal)
	fitting := []datatable.Decimal{longestParsed, largest}
	require.NoError(t, b.AppendColumns(datatable.Values(fitting)))
	require.Equal(t, fitting, readAll[datatable.Decimal](t, mustDecode(t, finish(t, b)), 0))

	for typ, vector := range map[datatable.Type]datatable.Vector{
		datatable.TypeBigDecimal:      datatable.Values([]datatable.Decimal{largest, tooLarge, largest}),
		datatable.TypeBigDecimalArray: datatable.Values([][]datatable.Decimal{{}, {largest, tooLarge}, {}}),
	} {
		err := newBuilder(t, datatable.Options{}, typ, datatable.TypeInt).AppendColumns(vector, datatable.Nulls(3))
		require.ErrorContains(t, err, `row 1, column 0 ("c0"): a decimal of 65537 bytes is over the limit of 65536`)
	}
}

func TestDecodeLimitsDecimals(t *testing.T) {
	databuffertest.CheckLeaks(t)
	value := make([]byte, 64<<10+1)
	for typ, vector := range map[datatable.Type]datatable.Vector{
		datatable.TypeBytes:      datatable.Values([][]byte{value}),
		datatable.TypeBytesArray: datatable.Values([][][]byte{{value}}),
	} {
		// Decimals are laid out as bytes are. The name gives up the room that the type needs.
		b := datatable.NewBuilder(t.Context(), datatable.Schema{{Name: "xxxxxxx", Type: typ}}, datatable.Options{})
		require.NoError(t, b.AppendColumns(vector))
		schema := func(name, typ string) []byte {
			return fmt.Appendf(nil, "%c%s\x00\x00\x00%c%s", len(name), name, len(typ), typ)
		}
		decimalType := strings.Replace(typ.String(), "BYTES", "BIG_DECIMAL", 1)
		_, err := decodeBytes(bytes.Replace(finish(t, b), schema("xxxxxxx", typ.String()), schema("x", decimalType), 1))
		require.ErrorContains(t, err, "a decimal of 65537 bytes is over the limit of 65536")
	}
}

func TestNegativeSizesAreRefused(t *testing.T) {
	schema := datatable.Schema{{Name: "n", Type: datatable.TypeInt}}
	for _, options := range []datatable.Options{{MaxBytes: -1}, {BlockBytes: -1}} {
		_, err := datatable.NewBuilder(t.Context(), schema, options).Finish()
		require.ErrorContains(t, err, "neither can be negative")
	}
	b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
	defer b.Release()
	require.ErrorContains(t, b.AppendColumns(datatable.Nulls(-1)), "cannot have -1 values")
}
