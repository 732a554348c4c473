//go:build !race

package datatable_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

func TestNoAllocationPerRow(t *testing.T) {
	const rows = 20_000
	schema := schemaOf(datatable.TypeLong, datatable.TypeDouble, datatable.TypeTimestamp, datatable.TypeString, datatable.TypeBytes,
		datatable.TypeUUID, datatable.TypeIntArray, datatable.TypeStringArray, datatable.TypeUUIDArray, datatable.TypeBigDecimal)
	build := func() *builder {
		b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
		for i := range rows {
			b.Long(int64(i))
			b.Double(0.5)
			b.Timestamp(time.Time{})
			b.String("text")
			b.Bytes([]byte{1, 2, 3})
			b.UUID(datatable.UUID{})
			b.IntArray([]int32{1, 2})
			b.StringArray([]string{"a", "b"})
			b.UUIDArray([]datatable.UUID{{}})
			b.Null()
			if err := b.EndRow(); err != nil {
				t.Fatal(err)
			}
		}
		return b
	}
	require.Less(t, testing.AllocsPerRun(3, func() { build().Release() }), rows/100.0)

	table := mustDecode(t, finish(t, build()))
	longs, longsErr := datatable.Read[int64](table, 0)
	texts, textsErr := datatable.Read[string](table, 3)
	blobs, blobsErr := datatable.ReadBorrowed(table, 4)
	arrays, arraysErr := datatable.Read[[]int32](table, 6)
	require.NoError(t, errors.Join(longsErr, textsErr, blobsErr, arraysErr))
	array := make([][]int32, 1)
	require.Less(t, testing.AllocsPerRun(3, func() {
		for row := range rows {
			longs.At(row)
			texts.At(row)
			blobs.At(row)
			arrays.Fill(array, row)
		}
	}), rows/100.0)
}

func TestDecimalsDoNotAllocate(t *testing.T) {
	const rows = 20_000
	values := slices.Repeat([]datatable.Decimal128{{Hi: -5, Lo: 7, Scale: 2}}, rows)
	large, schema := values[0].Decimal(), datatable.Schema{logical(t, "decimal(38,2)")}
	build := func() *builder {
		b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
		for _, v := range values {
			b.Decimal128(v)
			_ = b.EndRow()
			b.Decimal(large)
			_ = b.EndRow()
		}
		require.NoError(t, b.AppendColumns(datatable.Values(values)))
		return b
	}
	require.Less(t, testing.AllocsPerRun(3, func() { build().Release() }), rows/100.0)

	reader, err := datatable.Read[datatable.Decimal128](mustDecode(t, finish(t, build())), 0)
	require.NoError(t, err)
	require.Less(t, testing.AllocsPerRun(3, func() {
		for row := range reader.Fill(values, 0) {
			reader.At(row)
		}
	}), rows/100.0)
}

func TestLongArrayPastTheLimitCostsNoMore(t *testing.T) {
	long := make([]int64, 1<<20)
	require.Less(t, testing.AllocsPerRun(1, func() {
		b := newBuilder(t, datatable.Options{MaxBytes: page}, datatable.TypeLongArray)
		b.LongArray(long)
		require.ErrorIs(t, b.EndRow(), datatable.ErrTooLarge)
	}), 100.0)
}
