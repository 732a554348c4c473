package cli_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInspectWritesEveryFormat(t *testing.T) {
	table := runWith(t, `{"schema": [{"name": "day", "type": "INT", "logical": "date"}, {"name": "day", "type": "STRING"}],
		"rows": [["2024-02-29", "=1+1"], [null, ""]]}`, "encode", "-").succeeds()
	inspect := func(flags ...string) string {
		return runWith(t, table, append([]string{"inspect", "-"}, flags...)...).succeeds()
	}
	assert.Equal(t, "day,day\r\n2024-02-29,'=1+1\r\n,\"\"\r\n", inspect("--format", "csv"))
	assert.Contains(t, inspect("--format", "csv", "--exact"), ",=1+1\r\n")
	assert.Equal(t, `{"day":"2024-02-29","day_2":"=1+1"}`+"\n"+`{"day":null,"day_2":""}`+"\n", inspect("--format", "ndjson"))

	batches, err := ipc.NewReader(strings.NewReader(inspect("--format", "arrow")))
	require.NoError(t, err)
	defer batches.Release()
	require.True(t, batches.Next())
	assert.Equal(t, "2024-02-29", batches.RecordBatch().Column(0).ValueStr(0))

	partial := runWith(t, `{"schema": [], "exceptions": {"200": "a shard is down"}}`, "encode", "-").succeeds()
	runWith(t, partial, "inspect", "-", "--format", "csv").fails(1, "a shard is down")
}

func TestQueryReadsItsTextFromAFile(t *testing.T) {
	url, file := serve(t, "--synthetic")[0], filepath.Join(t.TempDir(), "query.sql")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffnumeric 3\r\n"), 0o600))
	assert.Contains(t, run(t, "query", url, "--file", file).succeeds(), "(3 rows)")
	assert.Contains(t, runWith(t, "numeric 2", "query", url, "-").succeeds(), "(2 rows)")
	runWith(t, " \n", "query", url, "-").fails(1, "standard input: there is no query")
	run(t, "query", url, "numeric 1", "--file", file).fails(2, "unexpected argument")
}

func TestOutputNeverLeavesACutFile(t *testing.T) {
	url, dir := serve(t, "--synthetic")[0], t.TempDir()
	file := filepath.Join(dir, "rows.csv")
	assert.Empty(t, run(t, "query", url, "numeric 2", "--output", file).succeeds())
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(string(whole), "\r\n"))

	run(t, "query", url, "numeric 1000000", "--output", file, "--max-response-size", "3MiB").fails(1, "too_large")
	after, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, whole, after)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)

	run(t, "query", url, "numeric 1", "--output", filepath.Join(dir, "missing", "rows.csv")).fails(1, "rows.csv")
}

func TestOutputDoesNotGuessAtAnExtension(t *testing.T) {
	url, file := serve(t, "--synthetic")[0], filepath.Join(t.TempDir(), "rows.parquet")
	run(t, "query", url, "numeric 1", "--output", file).fails(2, `".parquet", which is not a format`)
	assert.NoFileExists(t, file)
	run(t, "query", url, "numeric 1", "--output", file, "--format", "csv").succeeds()
	assert.FileExists(t, file)
}

func TestQueryRefusesACommentThatWouldHideLines(t *testing.T) {
	url := serve(t, "--synthetic")[0]
	runWith(t, "SELECT id FROM orders -- recent\rWHERE id > 7\r", "query", url, "-").fails(1, "carriage return")
	runWith(t, "numeric\r2\r", "query", url, "-").succeeds()
}

func TestACutArrowStreamCannotBeReadAsWhole(t *testing.T) {
	got := run(t, "query", serve(t, "--synthetic")[0], "numeric 1000000", "--format", "arrow", "--max-response-size", "3MiB")
	got.fails(1, "too_large")
	batches, err := ipc.NewReader(strings.NewReader(got.stdout))
	require.NoError(t, err)
	defer batches.Release()
	require.True(t, batches.Next())
	for batches.Next() {
	}
	assert.ErrorIs(t, batches.Err(), io.ErrUnexpectedEOF)
}

func TestOutputDoesNotPassAStreamOffAsAnArrowFile(t *testing.T) {
	url, file := serve(t, "--synthetic")[0], filepath.Join(t.TempDir(), "rows.arrow")
	run(t, "query", url, "numeric 1", "--output", file).fails(2, "name it .arrows")
	run(t, "query", url, "numeric 1", "--output", file+"s").succeeds()
	run(t, "query", url, "numeric 1", "--output", file, "--format", "arrow").succeeds()
}
