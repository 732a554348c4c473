//go:build interop

package interop

import (
	"bufio"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

const shop = `CREATE TABLE orders(id INTEGER, customer TEXT); INSERT INTO orders VALUES (1, 'Ada'), (2, NULL), (3, 'Zoë')`

// serveDatabase runs the command until the test ends, and returns its ports by scheme.
func serveDatabase(t *testing.T, script string, flags ...string) map[string]int {
	dir := t.TempDir()
	program, path := filepath.Join(dir, "tablewire"), filepath.Join(dir, "shop.db")
	output, err := exec.Command("go", "build", "-o", program, "../../../cmd/tablewire").CombinedOutput()
	require.NoError(t, err, string(output))
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Exec(script))
	require.NoError(t, db.Close())

	cmd := exec.CommandContext(t.Context(), program, append([]string{"serve", "--db", path, "--pinot", "127.0.0.1:0", "--grpc", "127.0.0.1:0"}, flags...)...)
	messages, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	ports := make(map[string]int)
	for lines := bufio.NewScanner(messages); len(ports) < 2 && lines.Scan(); {
		listener, err := url.Parse(strings.TrimPrefix(lines.Text(), "listening on "))
		require.NoError(t, err)
		ports[listener.Scheme], err = strconv.Atoi(listener.Port())
		require.NoError(t, err, lines.Text())
	}
	require.Len(t, ports, 2)
	return ports
}

func TestPinotQueriesTheCommand(t *testing.T) {
	j, ports := startJava(t), serveDatabase(t, shop)
	const nulls = "SET enableNullHandling=true; "
	one, two, three, ada, zoe := new("1"), new("2"), new("3"), new("Ada"), new("Zoë")
	all := [][]*string{{ada, one}, {nil, two}, {zoe, three}}

	t.Run("a broker's result", func(t *testing.T) {
		broker := peer{j, order{Verb: "reduce", Port: ports["pinot"]}}
		for sql, want := range map[string][][]*string{
			"SELECT * FROM orders_OFFLINE":                        all,
			"SELECT id, id, customer FROM orders_OFFLINE LIMIT 1": {{one, one, ada}},
			"SELECT id FROM orders_REALTIME LIMIT 2 OFFSET 1":     {{two}, {three}},
			"SELECT id FROM orders_OFFLINE LIMIT 0":               nil,
		} {
			result := broker.ask(t, nulls+sql)[0]
			assert.Empty(t, result.Exceptions, sql)
			assert.NotEmpty(t, result.Columns, sql)
			requireRows(t, want, result)
		}
	})
	for name, p := range map[string]peer{
		"tcp":  {j, order{Verb: "route", Port: ports["pinot"]}},
		"grpc": {j, order{Verb: "submit", Port: ports["grpc"], Stream: true}},
	} {
		t.Run(name, func(t *testing.T) {
			tables := p.ask(t, "SELECT * FROM orders_OFFLINE")
			assert.Equal(t, []string{"customer STRING", "id LONG"}, tables[0].Columns)
			requireRows(t, all, tables...)
			p.checkRefusal(t, "SELECT * FROM nothing_OFFLINE", datatable.CodeTableMissing, "failed")
			p.checkRefusal(t, "SELECT typo FROM orders_OFFLINE", datatable.CodeUnknownColumn, "failed")
			for _, sql := range []string{
				"SELECT id FROM orders WHERE id > 1",
				"SELECT id FROM orders WHERE 1 = 0",
				"SELECT id FROM orders ORDER BY id DESC",
				"SELECT DISTINCT id FROM orders",
				"SELECT id FROM orders GROUP BY id",
				"SELECT id AS n FROM orders",
				"SELECT id + 1 FROM orders",
				"SELECT 'x', id FROM orders",
				"SELECT count(*) FROM orders",
				"SELECT id FROM (SELECT id FROM orders WHERE id > 1)",
				"SELECT id FROM orders JOIN other ON id = n",
				"EXPLAIN PLAN FOR SELECT id FROM orders",
			} {
				p.checkRefusal(t, sql, datatable.CodeValidation, "bad_request")
			}
		})
	}
}
