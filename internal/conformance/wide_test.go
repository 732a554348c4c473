package conformance

import (
	"context"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

func TestWideStringTablesAllocateInProportion(t *testing.T) {
	const columns, height = 600, 100
	var wide datatable.Schema
	var words []string
	var vectors []datatable.Vector
	for cell := range columns * height {
		words = append(words, strconv.Itoa(cell))
	}
	for column := range columns {
		wide = append(wide, datatable.Column{Name: words[column], Type: datatable.TypeString})
		ids := make([]int32, height)
		for row := range ids {
			ids[row] = int32(column*height + row)
		}
		vectors = append(vectors, datatable.Dictionary(words, ids))
	}
	overEach(t, func(t *testing.T, start starter) {
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return res.Parallel(wide, 2, func(_ context.Context, _ int, b *datatable.Builder) error { return b.AppendColumns(vectors...) })
		})}).connect()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		table, err := c.Query(t.Context(), rows(0))
		require.NoError(t, err)
		defer table.Release()
		runtime.ReadMemStats(&after)
		// A remap for each column would take 275 MiB a builder.
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))

		require.Equal(t, 2*height, table.Rows())
		for _, column := range []int{0, 1, columns - 1} {
			cells, err := datatable.Read[string](table, column)
			require.NoError(t, err)
			var got []string
			for _, cell := range cells.All() {
				got = append(got, cell)
			}
			want := words[column*height:][:height:height]
			assert.ElementsMatch(t, append(want, want...), got)
		}
	})
}
