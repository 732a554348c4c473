package arrowtable

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func TestCuttingWeighsEachRowOnlyAFewTimes(t *testing.T) {
	for _, rowsPerBatch := range []int{1, 10, 300, 5000} {
		weighed := 0
		c := converter{rows: 10_000, columns: []column{{weigh: func(weights []int64, _ int) {
			weighed += len(weights)
			for i := range weights {
				weights[i] += 100
			}
		}}}}
		for from := 0; from < c.rows; from += rowsPerBatch {
			assert.Equal(t, min(c.rows, from+rowsPerBatch), c.cut(from, 100*rowsPerBatch))
		}
		assert.LessOrEqual(t, weighed, 3*c.rows, "%d rows to a batch", rowsPerBatch)
	}
}

// countingConverter has two columns that count up from first: a LONG, and a time of day in microseconds.
func countingConverter(t *testing.T, first int64, rows int) *converter {
	schema := datatable.Schema{{Name: "n", Type: datatable.TypeLong}, datatable.Logical{Kind: datatable.KindTime, Unit: time.Microsecond}.Column("at")}
	counts := make([]int64, rows)
	for i := range counts {
		counts[i] = first + int64(i)
	}
	table := tabletest.Build(t, schema, func(b *datatable.Builder) error {
		return b.AppendColumns(datatable.Values(counts), datatable.Values(counts))
	})
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	c, err := newConverter(table, schema, nil, mem)
	require.NoError(t, err)
	return c
}

func TestEachStripeHasItsOwnRows(t *testing.T) {
	const from, to = 7, 3*stripeBytes/16 + 100
	batch, err := countingConverter(t, 0, to).batch(from, to)
	require.NoError(t, err)
	defer batch.Release()
	require.EqualValues(t, to-from, batch.NumRows())
	for i := range to - from {
		require.Equal(t, int64(from+i), batch.Column(0).(*array.Int64).Value(i))
		require.Equal(t, arrow.Time64(from+i), batch.Column(1).(*array.Time64).Value(i))
	}
}

func TestAFailedBatchKeepsNoBuffer(t *testing.T) {
	const rows, midnight = 10, int64(24 * time.Hour / time.Microsecond)
	_, err := countingConverter(t, midnight-rows+1, rows).batch(0, rows)
	require.ErrorContains(t, err, `column 1 ("at"): in Arrow, times of day end before 24:00:00`)
}
