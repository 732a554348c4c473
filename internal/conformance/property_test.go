package conformance

import (
	"context"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
)

func TestAnyTableArrivesAsWritten(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		answers := make(chan func(*sched.Result) error, 1)
		r, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return (<-answers)(res)
		}), sched.Config{BlockBytes: 20_000, Logger: quiet})
		require.NoError(t, err)
		c := start(t, settings{scheduler: r}).connect()

		rapid.Check(t, func(t *rapid.T) {
			sample := tabletest.Draw(t)
			plan, streamed := sample.DrawPlan(t), rapid.Bool().Draw(t, "streamed")
			if sizes := rapid.SliceOfN(rapid.IntRange(1, databuffer.PageSize), 0, 2).Draw(t, "segment sizes"); len(sizes) == 0 {
				answers <- func(res *sched.Result) error { return sample.Write(res.Rows(sample.Schema), plan) }
			} else {
				table := inSegments(t, sample, plan, sizes)
				defer table.Release()
				answers <- func(res *sched.Result) error { return res.Table(table) }
			}

			arrived, withSchema := 0, 0
			for table, err := range tablesOf(t.Context(), c, streamed) {
				require.NoError(t, err)
				if table.HasSchema() {
					sample.Check(t, table, arrived)
					arrived, withSchema = arrived+table.Rows(), withSchema+1
				}
			}
			require.Equal(t, sample.Rows, arrived)
			require.Positive(t, withSchema, "even an empty result has a schema")
		})
	})
}

func inSegments(t *rapid.T, sample tabletest.Sample, plan tabletest.Plan, sizes []int) *datatable.Table {
	b := datatable.NewBuilder(t.Context(), sample.Schema, datatable.Options{})
	_ = sample.Write(b, plan) // Finish repeats any error
	built, err := b.Finish()
	require.NoError(t, err)
	defer built.Release()
	pieces := databuffertest.Split(built.Bytes(), append(sizes, 1+built.Len()/2000)...)
	defer pieces.Release()
	table, err := datatable.Decode(pieces)
	require.NoError(t, err)
	return table
}

func tablesOf(ctx context.Context, c client, streamed bool) iter.Seq2[*datatable.Table, error] {
	if streamed {
		return c.Stream(ctx, new(sched.Request))
	}
	return func(yield func(*datatable.Table, error) bool) {
		table, err := c.Query(ctx, new(sched.Request))
		defer table.Release()
		yield(table, err)
	}
}
