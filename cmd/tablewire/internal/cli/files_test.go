package cli_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

const vectors = "../../../../testdata/pinot-vectors/tables/"

func TestEncodeAndInspect(t *testing.T) {
	databuffertest.CheckLeaks(t)
	want, err := os.ReadFile(vectors + "scalars.bin")
	require.NoError(t, err)
	assert.Equal(t, string(want), run(t, "encode", vectors+"scalars.json").succeeds())

	document := runWith(t, string(want), "inspect", "-", "--format", "json").succeeds()
	assert.Equal(t, string(want), runWith(t, document, "encode", "-").succeeds())
}

func TestInspectShowsEveryVector(t *testing.T) {
	databuffertest.CheckLeaks(t)
	files, err := filepath.Glob(vectors + "*.bin")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		out := run(t, "inspect", file).succeeds()
		assert.Regexp(t, `(?m)^\((\d+ rows?|no schema)\)$`, out, file)
		assert.NotRegexp(t, `\p{Cc}`, strings.ReplaceAll(out, "\n", ""), file)
	}
	assert.Contains(t, run(t, "inspect", vectors+"metadata_only_error.bin").succeeds(), "exception ")
	assert.Contains(t, run(t, "inspect", vectors+"nulls_70000_rows.bin", "--format", "summary").succeeds(), "70000 rows, ")
}

func TestWrongFiles(t *testing.T) {
	databuffertest.CheckLeaks(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("text", []byte(strings.Repeat("id,name\n", 100)), 0o600))
	require.NoError(t, os.WriteFile("sparse", nil, 0o600))
	require.NoError(t, os.Truncate("sparse", 1<<31))

	run(t, "inspect", "missing").fails(1, "missing: no such file")
	run(t, "inspect", "text").fails(1, "text: datatable: malformed table")
	run(t, "inspect", "sparse").fails(1, "larger than any table")
	run(t, "inspect", "-").fails(1, "standard input: ")
	run(t, "inspect", ".").fails(1, "is a directory")
	run(t, "encode", "text").fails(1, "line 1")
	run(t, "serve", "--tcp", "127.0.0.1:0", "--db", "missing").fails(1, `"missing": no such file`)
	run(t, "serve", "--tcp", "127.0.0.1:0", "--db", "text").fails(1, "not a database")
}

func TestRowsWithoutColumns(t *testing.T) {
	databuffertest.CheckLeaks(t)
	table, err := os.ReadFile(vectors + "zero_columns.bin")
	require.NoError(t, err)
	inspect := func(rows uint32, format string) outcome {
		binary.BigEndian.PutUint32(table[4:], rows)
		return runWith(t, string(table), "inspect", "-", "--format", format)
	}
	assert.Equal(t, 65536, strings.Count(inspect(65536, "json").succeeds(), "\n[]"))
	inspect(65537, "json").fails(1, "65537 rows with no columns are over the limit of 65536")
	assert.Equal(t, "(2147483647 rows)\n", inspect(math.MaxInt32, "table").succeeds())
}

func TestInspectNamesWhatItWasGiven(t *testing.T) {
	databuffertest.CheckLeaks(t)
	table := run(t, "encode", vectors+"scalars.json").succeeds()
	frame := string(binary.BigEndian.AppendUint32(nil, uint32(len(table)))) + table
	runWith(t, frame+frame, "inspect", "-").fails(1, "looks like frames")
	for format, message := range map[string]string{"arrow": "looks like an Arrow stream", "json": "looks like JSON"} {
		runWith(t, runWith(t, table, "inspect", "-", "--format", format).succeeds(), "inspect", "-").fails(1, message)
	}
	assert.NotContains(t, runWith(t, table[:20], "inspect", "-").stderr, "looks like")
}
