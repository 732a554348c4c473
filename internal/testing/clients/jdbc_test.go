//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startJava runs Ask.java until the test ends, and returns the function that gives it an order.
func startJava(t *testing.T) func(t *testing.T, verb, url, text string) result {
	driver := os.Getenv("JDBC_DRIVER")
	require.FileExists(t, driver, `run "make clients"`)
	cmd := exec.CommandContext(t.Context(), "java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-XX:TieredStopAtLevel=1",
		"-cp", driver+string(os.PathListSeparator)+sources+"/build/classes", "Ask")
	var logged strings.Builder // long even when all is well
	cmd.Stderr = &logged
	orders, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("%.4000s", logged.String())
		}
	})
	answers := json.NewDecoder(stdout)
	return func(t *testing.T, verb, url, text string) (got result) {
		_, err := fmt.Fprintf(orders, "%s\tjdbc:arrow-flight-sql://%s\t%s\n", verb, url, text)
		require.NoError(t, err)
		require.NoError(t, answers.Decode(&got))
		return got
	}
}

// texts returns one column's cells.
func (r result) texts(t *testing.T, column string) (cells []string) {
	require.Empty(t, r.Error)
	require.Contains(t, r.Columns, column)
	for _, row := range r.Rows {
		cells = append(cells, strings.TrimPrefix(row[slices.Index(r.Columns, column)], "text "))
	}
	return cells
}

// once undoes a fault of the driver: a plain Statement lists the columns twice if it finds no rows.
func (r result) once() result {
	if half := len(r.Columns) / 2; len(r.Rows) == 0 && slices.Equal(r.Columns[:half], r.Columns[half:]) {
		r.Columns = r.Columns[:half]
	}
	return r
}

// Compression has no test here, since the driver has no codecs.
func TestJDBC(t *testing.T) {
	t.Parallel()
	s, ask, tables := serve(t, "--db", projDB), startJava(t), projTables(t)
	url := s.flight + "?useEncryption=false"

	t.Run("every table", func(t *testing.T) {
		checkEveryTable(t, tables, func(query string) result { return ask(t, "query", url, query).once() })
	})
	t.Run("an empty result", func(t *testing.T) {
		const query = "SELECT * FROM metadata WHERE 0"
		want := result{Columns: []string{"key", "value"}, Rows: [][]string{}}
		assert.Equal(t, want, ask(t, "prepare", url, query))
		assert.Equal(t, want, ask(t, "query", url, query).once())
	})
	t.Run("an expression has the type of its values", func(t *testing.T) {
		for _, verb := range []string{"query", "prepare"} {
			got := ask(t, verb, url, "SELECT 1 + 1, 0.5, x'00ff', NULL")
			assert.Equal(t, [][]string{{"long 2", spell(0.5), "bytes 00ff", "null"}}, got.Rows, got.Error)
		}
	})
	t.Run("parameters fail, since the driver needs their types and SQLite has none", func(t *testing.T) {
		assert.Contains(t, ask(t, "bind", url, "SELECT ?").Error, "parameter ordinal 1 out of range")
		assert.Contains(t, ask(t, "prepare", url, "SELECT ?").Error, "no value")
	})
	t.Run("the list of tables", func(t *testing.T) {
		assert.ElementsMatch(t, slices.Collect(maps.Keys(tables)), ask(t, "tables", url, "TABLE").texts(t, "TABLE_NAME"))
		assert.Equal(t, tables["ellipsoid"].Columns, ask(t, "columns", url, "ellipsoid").texts(t, "COLUMN_NAME"))
		assert.Equal(t, result{Columns: []string{"tablewire"}, Rows: [][]string{}}, ask(t, "product", url, ""))
	})
	t.Run("refusals", func(t *testing.T) {
		assert.Contains(t, ask(t, "query", url, "SELECT * FROM absent").Error, "no such table: absent")
		assert.Contains(t, ask(t, "update", url, "DELETE FROM metadata").Error, "read")
		assert.Contains(t, ask(t, "query", url+"&tablewire-pool=nowhere", "SELECT 1").Error, "nowhere")
	})
	t.Run("a late failure", func(t *testing.T) {
		got := ask(t, "query", url, failsLate)
		assert.Positive(t, len(got.Rows))
		assert.Contains(t, got.Error, "malformed JSON")
	})
	for _, verb := range []string{"cancel", "close"} {
		t.Run(verb+" ends the query", func(t *testing.T) {
			require.Empty(t, ask(t, "begin", url, endless).Error)
			s.await(t, "/status", "endless", true)
			assert.Empty(t, ask(t, verb, url, "").Error)
			s.await(t, "/status", "endless", false)
		})
	}
	t.Run("TLS and tokens", func(t *testing.T) {
		guarded := serveGuarded(t)
		url := guarded.flight + "?useSystemTrustStore=false&tlsRootCerts=" + guarded.certificate
		for _, credentials := range []string{"&token=", "&user=anyone&password="} {
			got := ask(t, "query", url+credentials+token, "SELECT 7")
			assert.Equal(t, [][]string{{"long 7"}}, got.Rows, got.Error)
			assert.Contains(t, ask(t, "query", url+credentials+"wrong", "SELECT 7").Error, "UNAUTHENTICATED")
		}
		assert.Contains(t, ask(t, "query", url, "SELECT 7").Error, "UNAUTHENTICATED")
	})
}
