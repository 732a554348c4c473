//go:build clients

package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	root    = "../../.."
	sources = root + "/testdata/clients"
)

func python(t *testing.T, args ...string) *exec.Cmd {
	interpreter, err := filepath.Abs(sources + "/build/venv/bin/python")
	require.NoError(t, err)
	require.FileExists(t, interpreter, `run "make clients"`)
	cmd := exec.CommandContext(t.Context(), interpreter, args...)
	cmd.Dir, cmd.Env = sources, append(os.Environ(), "PROJ_DB="+projDB, "TABLEWIRE="+program, "no_proxy=127.0.0.1")
	return cmd
}

func TestPython(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(sources + "/test_*.py")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			open, guarded := serve(t, "--db", projDB), serveGuarded(t)
			cmd := python(t, "-m", "unittest", filepath.Base(file))
			cmd.Env = append(cmd.Env, "FLIGHT="+open.flight, "HTTP="+open.http, "MONITOR="+open.monitor,
				"GUARDED_FLIGHT="+guarded.flight, "GUARDED_HTTP="+guarded.http, "CERTIFICATE="+guarded.certificate, "TOKEN="+token)
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Regexp(t, `Ran [1-9]\d* tests? in .*\s+OK\s*$`, string(output))
		})
	}
}

func TestThePythonOfTheManualRuns(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Exec(`CREATE TABLE orders(id INTEGER, city TEXT, total REAL);
		INSERT INTO orders VALUES (1, 'Oslo', 12.5), (2, 'Lima', 120), (3, 'Oslo', NULL)`))
	require.NoError(t, db.Close())
	s := serve(t, "--db", path)
	addresses := strings.NewReplacer("127.0.0.1:8815", s.flight, "127.0.0.1:8080", s.http)

	pages, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	var printed strings.Builder
	for _, page := range append(pages, root+"/README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```python\r?\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			cmd := python(t, "-W", "error", "-c", addresses.Replace(block[1]))
			cmd.Dir = t.TempDir() // for any file that it writes
			output, err := cmd.CombinedOutput()
			assert.NoError(t, err, "%s:\n%s\n%s", page, block[1], output)
			printed.Write(output)
		}
	}
	assert.Contains(t, printed.String(), "Lima", "some block must print the orders")
}
