package tabletest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

// Build returns a table of the rows that write adds. It is released when the test ends.
func Build(t *testing.T, schema datatable.Schema, write func(*datatable.Builder) error) *datatable.Table {
	t.Helper()
	b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
	require.NoError(t, write(b))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	t.Cleanup(table.Release)
	return table
}
