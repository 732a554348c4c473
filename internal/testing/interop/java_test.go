//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

const harnessBuild = "../../../testdata/interop/build"

// An order is a line of input to the Java harness.
type order struct {
	Verb   string   `json:"verb"`
	Port   int      `json:"port"`
	SQL    []string `json:"sql"`
	Stream bool     `json:"stream"`
	AsText bool     `json:"asText"`
	Table  []byte   `json:"table"`

	Schema    string            `json:"schema"`
	Segments  map[string]string `json:"segments"` // each a JSON array of records
	Directory string            `json:"directory"`
}

type reply struct {
	Failure string
	Port    int
	Tables  []javaTable
}

// A javaTable is what Pinot's reader found. Tables.java gives the text of each kind of cell.
type javaTable struct {
	Columns      []string // name and type; nil without a schema
	Rows         [][]*string
	Metadata     map[string]string
	Exceptions   map[datatable.Code]string
	ResponseType string
}

// A java is a running harness.
type java struct {
	orders  *json.Encoder
	replies *json.Decoder
}

func startJava(t *testing.T) *java {
	jars, err := os.ReadFile(filepath.Join(harnessBuild, "classpath"))
	require.NoError(t, err, "run these tests with make interop")
	classpath := filepath.Join(harnessBuild, "classes") + string(filepath.ListSeparator) + string(jars)
	cmd := exec.Command("java", "-XX:TieredStopAtLevel=1",
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "-Duser.timezone=UTC",
		"-cp", classpath, "Harness")
	cmd.Stderr = t.Output()
	orders, err := cmd.StdinPipe()
	require.NoError(t, err)
	replies, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, orders.Close())
		require.NoError(t, cmd.Wait())
	})
	return &java{json.NewEncoder(orders), json.NewDecoder(replies)}
}

func (j *java) do(t *testing.T, o order) (r reply) {
	t.Helper()
	require.NoError(t, j.orders.Encode(o))
	require.NoError(t, j.replies.Decode(&r))
	require.Empty(t, r.Failure)
	return r
}

// requireRows compares row by row, so that a failure prints only the first that differs.
func requireRows(t *testing.T, want [][]*string, tables ...javaTable) {
	t.Helper()
	var got [][]*string
	for _, table := range tables {
		got = append(got, table.Rows...)
	}
	require.Equal(t, len(want), len(got), "rows")
	for i := range want {
		require.Equal(t, want[i], got[i], "row %d", i)
	}
}
