//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	// The rows are wide, so that the server's survey of their types ends soon.
	endless   = "/* endless */ " + counting + "SELECT i, zeroblob(1000) FROM n"
	failsLate = counting + "SELECT iif(i < 20000, i, json('{' || i)), zeroblob(1000) FROM n"
)

// A result is what a client read, and the error that ended it.
type result struct {
	Columns []string
	Rows    [][]string
	Error   string
}

// spell is as in oracle.py.
func spell(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case int64:
		return fmt.Sprint("long ", v)
	case float64:
		return fmt.Sprint("double ", int64(math.Float64bits(v)))
	case string:
		return "text " + v
	case []byte:
		return fmt.Sprintf("bytes %x", v)
	}
	return fmt.Sprintf("%T %[1]v", value)
}

// projTables returns what Python's sqlite3 reads from PROJ's database.
func projTables(t *testing.T) (tables map[string]result) {
	cmd := python(t, "oracle.py")
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &tables))
	require.NotEmpty(t, tables)
	return tables
}

func checkEveryTable(t *testing.T, tables map[string]result, ask func(query string) result) {
	for name, want := range tables {
		got := ask(`SELECT * FROM "` + name + `"`)
		require.Empty(t, got.Error, name)
		assert.Equal(t, want.Columns, got.Columns, name)
		require.Equal(t, len(want.Rows), len(got.Rows), name)
		for i, row := range want.Rows {
			if !slices.Equal(row, got.Rows[i]) {
				require.Equal(t, row, got.Rows[i], "row %d of %s", i, name)
			}
		}
	}
}
