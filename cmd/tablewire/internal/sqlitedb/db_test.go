package sqlitedb_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
	"github.com/tablewire/tablewire/sched"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) "

// create makes a database, and returns its path and a connection that can write to it.
func create(t *testing.T, script string) (string, *sqlite3.Conn) {
	path := filepath.Join(t.TempDir(), "test.db")
	writer, err := sqlite3.OpenFlags(path, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, writer.Close()) })
	_, err = writer.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	require.NoError(t, err)
	require.NoError(t, fts5.Register(writer))
	require.NoError(t, rtree.Register(writer))
	require.NoError(t, writer.Exec("PRAGMA synchronous = OFF;"+script))
	return path, writer
}

type server struct {
	*sched.Runner
	t *testing.T
}

func serve(t *testing.T, path string) server {
	databuffertest.CheckLeaks(t)
	db, err := sqlitedb.Open(t.Context(), path, sqlitedb.Limits{Memory: 16 << 20, Value: 2 << 20, Spill: 8 << 20})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	runner, err := sched.New(db, sched.Config{})
	require.NoError(t, err)
	return server{runner, t}
}

// ask returns the column types, and then each row, as text.
func (s server) ask(query string) ([]string, error) {
	buf, err := s.SubmitResponse(s.t.Context(), &sched.Request{Query: query}).Wait(s.t.Context())
	defer buf.Release()
	if err != nil {
		return nil, err
	}
	table, err := datatable.Decode(buf)
	require.NoError(s.t, err)
	defer table.Release()
	lines := make([]string, 1+table.Rows())
	for i, column := range table.Schema() {
		cell, err := tablejson.Cells(table, i)
		require.NoError(s.t, err)
		lines[0] = strings.TrimSpace(lines[0] + " " + column.Type.String())
		for row := range table.Rows() {
			lines[1+row] = strings.TrimSpace(lines[1+row] + " " + string(cell(nil, row)))
		}
	}
	return lines, nil
}

func (s server) expect(query string, want ...string) {
	s.t.Helper()
	got, err := s.ask(query)
	require.NoError(s.t, err, query)
	assert.Equal(s.t, want, got, query)
}

func (s server) expectError(query string, code datatable.Code, message string) {
	s.t.Helper()
	_, err := s.ask(query)
	require.ErrorContains(s.t, err, message, query)
	assert.Equal(s.t, code, sched.ExceptionFor(err).Code, query)
}

func TestValuesArriveAsStored(t *testing.T) {
	path, _ := create(t, `
		CREATE TABLE t(at DATETIME, flag BOOLEAN, price DECIMAL(9,2), loose, name TEXT, data BLOB);
		INSERT INTO t VALUES ('2024-02-29T12:00:00Z', 1, 10, 9007199254740993, 'a'||char(0)||'b', x''),
			('2024-02-29 12:00', 2, 10.25, 0.5, '', NULL), (1709208000, NULL, NULL, 'x', NULL, x'00ff');
		CREATE VIEW old AS SELECT "quoted";
		CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('hello world');
		CREATE VIEW hits AS SELECT snippet(words, 0, '[', ']', '', 5), bm25(words) < 0 FROM words WHERE words MATCH 'hello';
		CREATE VIRTUAL TABLE boxes USING rtree(id, lo, hi); INSERT INTO boxes VALUES (1, 0.5, 1.5);`)
	s := serve(t, path)
	s.expect("SELECT * FROM t", "STRING LONG DOUBLE STRING STRING BYTES",
		`"2024-02-29T12:00:00Z" 1 10.0 "9007199254740993" "a\u0000b" ""`,
		`"2024-02-29 12:00" 2 10.25 "0.5" "" null`,
		`"1709208000" null null "x" null "00ff"`)
	s.expect("SELECT name, data FROM t WHERE 0", "STRING BYTES")
	s.expect("; SELECT CAST(x'e9' AS TEXT), NULL, 1e999;; -- done", "BYTES STRING DOUBLE", `"e9" null "Infinity"`)
	s.expect("SELECT * FROM old", "STRING", `"quoted"`)
	s.expect("SELECT * FROM words WHERE words MATCH 'hello'", "STRING", `"hello world"`)
	s.expect("SELECT * FROM hits", "STRING LONG", `"[hello] world" 1`)
	s.expect("SELECT * FROM boxes", "LONG DOUBLE DOUBLE", "1 0.5 1.5")
	s.expect("SELECT value FROM json_each('[7]')", "LONG", "7")
	s.expect("SELECT name FROM pragma_table_info('t') LIMIT 1", "STRING", `"at"`)
}

func TestLastRowDecidesTheTypes(t *testing.T) {
	const rows = 5000 // of 1 KB: past the look-ahead, and the least that is replayed
	path, _ := create(t, fmt.Sprintf(`CREATE TABLE t(a, b INTEGER, c NUMERIC, d TEXT, padding);
		INSERT INTO t %s SELECT NULL, i, i, 'x', zeroblob(1000) FROM n LIMIT %d;
		INSERT INTO t VALUES (5, 'n/a', 0.5, x'ff', NULL);`, endless, rows))
	got, err := serve(t, path).ask("SELECT * FROM t")
	require.NoError(t, err)
	require.Len(t, got, rows+2)
	assert.Equal(t, "LONG STRING DOUBLE BYTES BYTES", got[0])
	assert.Equal(t, `null "1" 1.0 "78" "`+strings.Repeat("00", 1000)+`"`, got[1])
	assert.Equal(t, `5 "n/a" 0.5 "ff" null`, got[rows+1])
}

func TestValuePastTheReplayNeedsACast(t *testing.T) {
	// The database's size does not lengthen the replay of a query that reads none of it.
	path, _ := create(t, "CREATE TABLE t AS SELECT zeroblob(4000000)")
	s := serve(t, path)
	const query = endless + "SELECT %s AS v, zeroblob(100000) FROM n LIMIT 60"
	s.expectError(fmt.Sprintf(query, "iif(i < 60, i, 0.5)"), datatable.CodeExecution,
		`row 59, column 0 ("v"): a LONG column cannot hold the value 0.5; select it as CAST(... AS TEXT)`)
	got, err := s.ask(fmt.Sprintf(query, "CAST(iif(i < 60, i, 0.5) AS TEXT)"))
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(got[60], `"0.5" `))
}

func TestSQLCanOnlyRead(t *testing.T) {
	path, _ := create(t, "CREATE TABLE t(a); INSERT INTO t VALUES ('a')")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	other := filepath.Join(filepath.Dir(path), "other.db")
	s := serve(t, path)
	for _, query := range []string{
		"INSERT INTO t VALUES (1)", "UPDATE t SET a = 1 RETURNING a", "WITH x AS (SELECT 1) DELETE FROM t RETURNING a",
		"DROP TABLE t", "CREATE TEMP TABLE t(a)", "CREATE TEMP VIEW v AS SELECT 1", "ALTER TABLE t ADD b",
		"ATTACH '" + other + "' AS o", "ATTACH ':memory:' AS o", "VACUUM INTO '" + other + "'", "VACUUM", "ANALYZE",
		"BEGIN", "SAVEPOINT s", "PRAGMA query_only = OFF", "PRAGMA case_sensitive_like = ON",
		"EXPLAIN PRAGMA case_sensitive_like = ON", "PRAGMA user_version = 7", "PRAGMA page_size = ''",
		"PRAGMA journal_mode = WAL", "SELECT * FROM pragma_database_list",
	} {
		s.expectError(query, datatable.CodeAccessDenied, "only reads")
	}
	for query, message := range map[string]string{
		"SELECT 1; PRAGMA case_sensitive_like = ON": "one SQL statement at a time",
		"SELECT 1;; SELECT 2":                       "one SQL statement at a time",
		"SELECT 1\x00 WHERE 0":                      "NUL",
		" -- nothing":                               "no SQL statement",
		"SELECT ?":                                  "parameters",
		"SELEKT 1":                                  `near "SELEKT": syntax error`,
		"SELECT * FROM nowhere":                     "no such table: nowhere",
		"SELECT load_extension('x')":                "no such function",
	} {
		s.expectError(query, datatable.CodeSQLParsing, message)
	}
	s.expect("SELECT a LIKE 'A' FROM t", "LONG", "1")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.NoFileExists(t, other)
}

func TestLimits(t *testing.T) {
	path, _ := create(t, "CREATE TABLE t(a)")
	s := serve(t, path)
	for query, message := range map[string]string{
		"SELECT zeroblob(1e9)":                                        "longer than 2 MiB",
		"SELECT 1" + strings.Repeat(", zeroblob(1e6)", 30):            "more memory than 16 MiB",
		endless + "SELECT i, zeroblob(10000) FROM n ORDER BY i % 100": "limit of 8 MiB",
	} {
		s.expectError(query, datatable.CodeResourceLimit, message)
		// This needs the memory and the disk space back.
		s.expect(endless+"SELECT count(*) FROM (SELECT DISTINCT i, zeroblob(500) FROM (SELECT i FROM n LIMIT 8000))", "LONG", "8000")
	}
	s.expectError("SELECT 1"+strings.Repeat("+1", 990), datatable.CodeExecution, "nests too deeply")
	s.expectError("SELECT abs(-9223372036854775808)", datatable.CodeExecution, "integer overflow")
}

func TestStatementsStop(t *testing.T) {
	path, writer := create(t, "CREATE TABLE t(a); INSERT INTO t VALUES (1)")
	s := serve(t, path)
	for _, query := range []string{
		endless + "SELECT count(*) FROM t, n",
		endless + "SELECT i FROM t, n WHERE i = 1", // spins after its first row
	} {
		_, err := s.SubmitResponse(t.Context(), &sched.Request{Query: query, Timeout: 50 * time.Millisecond}).Wait(t.Context())
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.SubmitResponse(ctx, &sched.Request{
		Query: endless + "SELECT zeroblob(100000) FROM t, n",
		Sink: func(_ context.Context, block *databuffer.Buffer) error {
			block.Release()
			cancel()
			return nil
		},
	}).Wait(t.Context())
	require.ErrorIs(t, err, context.Canceled)

	// A statement that still ran would hold its lock.
	require.NoError(t, writer.BusyTimeout(10*time.Second))
	require.NoError(t, writer.Exec("INSERT INTO t VALUES (2)"))
}

func TestFollowsAWriter(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		path, writer := create(t, "PRAGMA journal_mode = "+mode+"; CREATE TABLE t(a); INSERT INTO t VALUES (1)")
		s := serve(t, path)
		s.expect("SELECT * FROM t", "LONG", "1")
		require.NoError(t, writer.Exec("ALTER TABLE t ADD b; INSERT INTO t VALUES (2, 'x')"))
		s.expect("SELECT * FROM t", "LONG STRING", "1 null", `2 "x"`)
	}
}

func TestFileNames(t *testing.T) {
	path, writer := create(t, "PRAGMA encoding = 'UTF-16'; PRAGMA journal_mode = WAL; CREATE TABLE t(a); INSERT INTO t VALUES ('é')")
	require.NoError(t, writer.Exec("PRAGMA wal_checkpoint(TRUNCATE)"))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for _, name := range []string{"a b?mode=rwc#c", "100%25+é.db", ":memory:", "file:x.db"} {
		require.NoError(t, os.WriteFile(name, content, 0o600))
		serve(t, name).expect("SELECT * FROM t", "STRING", `"é"`)
	}
	require.NoError(t, os.Symlink(":memory:", "link"))
	serve(t, "link").expect("SELECT * FROM t", "STRING", `"é"`)
}

func TestWrongFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("text", []byte(strings.Repeat("id,name\n", 100)), 0o600))
	require.NoError(t, os.WriteFile("empty", nil, 0o600))
	for name, message := range map[string]string{
		"missing": "no such file or directory", "text": "file is not a database", "empty": "the file is empty", ".": "not a regular file",
	} {
		_, err := sqlitedb.Open(t.Context(), name, sqlitedb.DefaultLimits())
		require.EqualError(t, err, fmt.Sprintf("cannot open the database %q: %s", name, message))
	}
	assert.NoFileExists(t, "missing")
}

func TestTableLargerThanItsFile(t *testing.T) {
	for _, column := range []string{"DEFAULT '" + strings.Repeat("d", 1000) + "'", "AS (printf('%1000d', 0))"} {
		path, _ := create(t, `CREATE TABLE t(v); INSERT INTO t `+endless+`SELECT iif(i < 5000, i, 'last') FROM n LIMIT 5000;
			CREATE INDEX by_v ON t(v); ALTER TABLE t ADD COLUMN unstored `+column)
		s := serve(t, path)
		for _, query := range []string{"SELECT * FROM t", "SELECT * FROM t WHERE v > 0 ORDER BY v, +rowid; -- sorted"} {
			got, err := s.ask(query)
			require.NoError(t, err, query)
			require.Len(t, got, 5001)
			assert.Equal(t, "STRING STRING", got[0])
			assert.True(t, strings.HasPrefix(got[5000], `"last" `), got[5000])
		}
		// A join may never end, so its survey does.
		s.expectError("SELECT t.* FROM t CROSS JOIN json_each('[1]')", datatable.CodeExecution, "row 4999, column 0")
	}
}

func TestJournalOfADeadWriter(t *testing.T) {
	path, writer := create(t, "CREATE TABLE t(v); PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (zeroblob(500000))")
	crashed := filepath.Join(t.TempDir(), "crashed.db")
	for _, suffix := range []string{"", "-journal"} {
		data, err := os.ReadFile(path + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(crashed+suffix, data, 0o600))
	}
	require.NoError(t, writer.Exec("ROLLBACK"))

	_, err := sqlitedb.Open(t.Context(), crashed, sqlitedb.DefaultLimits())
	require.ErrorContains(t, err, "left a -journal file")
	assert.FileExists(t, crashed+"-journal")
}
