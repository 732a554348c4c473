package cli_test

import (
	"encoding/json"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

// eachWay runs test over every transport, streamed and whole.
func eachWay(t *testing.T, urls []string, test func(t *testing.T, query func(args ...string) outcome)) {
	for _, url := range urls {
		for _, mode := range []string{"--no-stream=false", "--no-stream"} {
			scheme, _, _ := strings.Cut(url, ":")
			t.Run(scheme+mode, func(t *testing.T) {
				test(t, func(args ...string) outcome { return run(t, append([]string{"query", url, mode}, args...)...) })
			})
		}
	}
}

func TestSQLite(t *testing.T) {
	databuffertest.CheckLeaks(t)
	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Exec(`CREATE TABLE orders(id INTEGER, note TEXT); INSERT INTO orders VALUES (1, char(27)||'[2J'), (2, NULL)`))
	require.NoError(t, db.Close())

	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) "
	eachWay(t, serve(t, "--db", path, "--permits", "1"), func(t *testing.T, query func(...string) outcome) {
		query("SELECT * FROM \"no\x1bwhere\"").fails(1, `no such table: no\x1bwhere`)
		query("DELETE FROM orders").fails(1, "only reads")
		// With one permit, what follows needs this statement to have stopped.
		query(endless+"SELECT i FROM n WHERE i = 1", "--timeout", "30ms").fails(1, "deadline")
		assert.Equal(t, "id    note\nLONG  STRING\n----  -------\n1     \\x1b[2J\n2     NULL\n(2 rows)\n", query("SELECT * FROM orders").succeeds())
		assert.Equal(t, "id\nLONG\n----\n(0 rows)\n", query("SELECT id FROM orders WHERE 0").succeeds())
	})
}

func TestSynthetic(t *testing.T) {
	databuffertest.CheckLeaks(t)
	eachWay(t, serve(t, "--synthetic"), func(t *testing.T, query func(...string) outcome) {
		const rows = 12_000 // more than one block
		var document struct{ Rows [][]json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(query("mixed 12000", "--format", "json").succeeds()), &document))
		require.Len(t, document.Rows, rows)
		assert.Equal(t, "11999", string(document.Rows[rows-1][0]))

		assert.Regexp(t, `^50000 rows, 2000\d{3} bytes, [\d.]+s\n$`, query("numeric 50000", "--format", "summary").succeeds())
		assert.Contains(t, query("sleep 1ms", "--priority", "high", "--pool", "default", "--group", "g").succeeds(), "(1 row)")
		query("sleep 1h", "--timeout", "10ms").fails(1, "deadline")
		query("numeric -1").fails(1, "not a number of rows")
		query("sleep 5").fails(1, "not a duration")
		query("SELECT 1").fails(1, "want numeric N")

		cut := query("numeric 100000", "--max-response-size", "2MiB", "--format", "json")
		cut.fails(1, "too_large")
		assert.False(t, json.Valid([]byte(cut.stdout)), "a result that was cut short must not look whole")
	})
}

func TestUnusableAddresses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	run(t, "serve", "--synthetic", "--tcp", "127.0.0.1:0", "--grpc", address).
		fails(1, "cannot listen on grpc://"+address+": address already in use")

	require.NoError(t, listener.Close())
	eachWay(t, []string{"tcp://" + address, "grpc://" + address}, func(_ *testing.T, query func(...string) outcome) {
		query("numeric 1").fails(1, "://"+address+": connection refused\n")
	})
}

func TestWrongScheme(t *testing.T) {
	databuffertest.CheckLeaks(t)
	urls := serve(t, "--synthetic")
	for url, message := range map[string]string{
		strings.Replace(urls[0], "tcp:", "grpc:", 1): "the port may be for the TCP protocol",
		strings.Replace(urls[1], "grpc:", "tcp:", 1): "the server speaks gRPC",
	} {
		eachWay(t, []string{url}, func(_ *testing.T, query func(...string) outcome) {
			query("numeric 1").fails(1, message)
		})
	}
}

func TestResetNamesTheServerOnce(t *testing.T) {
	databuffertest.CheckLeaks(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			_, _ = conn.Read(make([]byte, 1))
			_ = conn.SetLinger(0)
			_ = conn.Close()
		}
	}()
	address := listener.Addr().String()
	eachWay(t, []string{"tcp://" + address}, func(t *testing.T, query func(...string) outcome) {
		got := query("numeric 1")
		got.fails(1, "connection reset")
		assert.Equal(t, 1, strings.Count(got.stderr, address), got.stderr)
	})
}
