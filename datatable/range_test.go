package datatable_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func TestRangesOfAnyTableAppendAsTheyWere(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := tabletest.Draw(t)
		wire, err := sampleBytes(s, s.DrawPlan(t), datatable.Options{})
		require.NoError(t, err)
		pieces := databuffertest.Split(wire, rapid.IntRange(1, page).Draw(t, "segment size"), 1+len(wire)/2000)
		defer pieces.Release()
		source, err := datatable.Decode(pieces)
		require.NoError(t, err)
		defer source.Release()

		checked, options := 0, drawOptions(t)
		options.BlockBytes = rapid.IntRange(1, 8*page).Draw(t, "block size")
		options.Emit = func(block *databuffer.Buffer) error {
			defer block.Release()
			table, err := datatable.Decode(block)
			require.NoError(t, err)
			defer table.Release()
			s.Check(t, table, checked)
			checked += table.Rows()
			return nil
		}
		b := datatable.NewBuilder(context.Background(), s.Schema, options)
		defer b.Release()
		cut := rapid.IntRange(0, s.Rows).Draw(t, "cut")
		require.NoError(t, b.AppendRange(source, 0, cut))
		require.NoError(t, b.AppendRange(source, cut, s.Rows))
		require.NoError(t, b.Flush())
		require.Equal(t, s.Rows, checked)
	})
}

func TestAppendRangeNamesAMismatch(t *testing.T) {
	one := newBuilder(t, datatable.Options{}, datatable.TypeLong)
	one.Long(7)
	require.NoError(t, one.EndRow())
	table := mustDecode(t, finish(t, one))
	into := func(types ...datatable.Type) *datatable.Builder { return newBuilder(t, datatable.Options{}, types...) }

	assert.ErrorContains(t, into(datatable.TypeLong).AppendRange(table, 0, 2), "no rows 0 up to 2 in a table of 1")
	assert.ErrorContains(t, into(datatable.TypeLong, datatable.TypeInt).AppendRange(table, 0, 1), "of 1 columns, want 2")
	assert.ErrorContains(t, into(datatable.TypeTimestamp).AppendRange(table, 0, 1), "column 0")
}
