package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

const rows = 5000

// check streams what fill appends through a checker, and returns how many rows passed.
func check(t *testing.T, name string, schema datatable.Schema, fill func(*datatable.Builder) error) (int64, error) {
	w, ok := workload.Named(name)
	require.True(t, ok)
	checker := w.NewChecker()
	b := datatable.NewBuilder(t.Context(), schema, datatable.Options{
		BlockBytes: 70_000,
		Emit: func(block *databuffer.Buffer) error {
			defer block.Release()
			table, err := datatable.Decode(block)
			require.NoError(t, err)
			defer table.Release()
			return checker.Check(table)
		},
	})
	defer b.Release()
	err := fill(b)
	if err == nil {
		err = b.Flush()
	}
	return checker.Rows(), err
}

func TestEveryWayGivesTheSameRows(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for _, w := range workload.All() {
		data := w.Data(rows)
		ways := map[string]func(*datatable.Builder) error{
			"rows":      data.AppendRows,
			"columns":   data.AppendColumns,
			"generated": func(b *datatable.Builder) error { return w.Generate(b, rows) },
		}
		if mixed, ok := data.(*workload.Mixed); ok {
			ways["dictionaries"] = mixed.AppendDictionaries
		}
		for way, fill := range ways {
			passed, err := check(t, w.Name, w.Schema(), fill)
			require.NoError(t, err, "%s by %s", w.Name, way)
			assert.EqualValues(t, rows, passed, "%s by %s", w.Name, way)
		}
	}
}

func TestCheckerFindsDifferences(t *testing.T) {
	databuffertest.CheckLeaks(t)
	numeric, mixed := workload.NewNumeric(rows), workload.NewMixed(rows)
	numeric.Score[4321]++
	mixed.Digest[rows-1][31]++

	_, err := check(t, "numeric", numeric.Schema(), numeric.AppendRows)
	require.ErrorContains(t, err, `column "score", row 4321`)
	_, err = check(t, "mixed", mixed.Schema(), mixed.AppendRows)
	require.ErrorContains(t, err, `column "digest", row 4999`)
	_, err = check(t, "mixed", numeric.Schema(), numeric.AppendRows)
	require.ErrorContains(t, err, "got the columns")
}

func TestMixedText(t *testing.T) {
	mixed := workload.NewMixed(50_000)
	distinct := func(values []string, length int) int {
		set := map[string]bool{}
		for _, v := range values {
			require.Len(t, v, length)
			set[v] = true
		}
		return len(set)
	}
	assert.Equal(t, 1000, distinct(mixed.City, 12))
	assert.Equal(t, 100_000, distinct(mixed.Customers, 20))
	// Uniform draws leave 100,000 × (1 - e^-0.5) distinct values.
	assert.InEpsilon(t, 39_347, distinct(mixed.Customer, 20), 0.02)
}

func TestLineitemFollowsTheSpecification(t *testing.T) {
	d := workload.NewLineitem(28_000)
	lines, flags := map[int64]int32{}, map[string]int{}
	for i, key := range d.OrderKey {
		lines[key]++
		require.Equal(t, lines[key], d.LineNumber[i])
		require.Less(t, (key-1)%32, int64(8))
		require.InDelta(t, 26.5, len(d.Comment[i]), 16.5)
		require.InDelta(t, 15.5, d.ReceiptDate[i].Sub(d.ShipDate[i]).Hours()/24, 14.5)
		require.InDelta(t, 1995, d.ShipDate[i].Year(), 3)
		flags[d.ReturnFlag[i]+d.LineStatus[i]]++
	}
	assert.Len(t, lines, 7000)
	// The four groups of the benchmark's first query.
	assert.InDeltaMapValues(t, map[string]int{"AF": 6900, "NF": 180, "NO": 14_000, "RF": 6900}, flags, 500)
}
