package datatable_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func TestStringIDsStandForTheSameTextInEveryColumn(t *testing.T) {
	schema := datatable.Schema{{Type: datatable.TypeString}, {Type: datatable.TypeJSON}, {Name: "n", Type: datatable.TypeInt}}
	table := tabletest.Build(t, schema, func(b *datatable.Builder) error {
		return b.AppendColumns(datatable.Values([]string{"1", "2", "1"}), datatable.Values([]string{"2", "3", "1"}), datatable.Nulls(3))
	})
	for column, want := range [][]int32{{0, 1, 0}, {1, 2, 0}} {
		ids, err := datatable.ReadStringIDs(table, column)
		require.NoError(t, err)
		got := make([]int32, table.Rows())
		ids.Fill(got, 0)
		assert.Equal(t, want, got)
		assert.Equal(t, want[1], ids.At(1))
	}
	_, err := datatable.ReadStringIDs(table, 2)
	assert.ErrorContains(t, err, `column 2 ("n") is INT`)
}
