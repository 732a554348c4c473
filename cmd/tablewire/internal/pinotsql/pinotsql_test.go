package pinotsql_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/pinotsql"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

const script = `
	CREATE TABLE t(b TEXT, a TEXT, C TEXT AS (a || b));
	INSERT INTO t VALUES ('b1', 'a1'), ('b2', 'a2'), ('b3', 'a3');
	CREATE VIEW t_REALTIME AS SELECT 'view' AS v;
	CREATE TABLE "it's ""odd"";"("x"" FROM t --" TEXT, "select" TEXT);
	INSERT INTO "it's ""odd"";" VALUES ('x', 's');`

func open(t *testing.T, script string) *sqlitedb.DB {
	databuffertest.CheckLeaks(t)
	path := filepath.Join(t.TempDir(), "test.db")
	writer, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, writer.Exec(script))
	require.NoError(t, writer.Close())
	db, err := sqlitedb.Open(t.Context(), path, sqlitedb.DefaultLimits())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

// serve returns a function that gives a query's column names, and then each row, as text.
func serve(t *testing.T) func(*pinot.Query) ([]string, error) {
	runner, err := sched.New(pinotsql.Handler{DB: open(t, script)}, sched.Config{})
	require.NoError(t, err)

	return func(q *pinot.Query) ([]string, error) {
		buf, err := runner.SubmitResponse(t.Context(), &sched.Request{Body: q}).Wait(t.Context())
		defer buf.Release()
		if err != nil {
			return nil, err
		}
		table, err := datatable.Decode(buf)
		require.NoError(t, err)
		defer table.Release()
		lines := make([]string, 1+table.Rows())
		for i, column := range table.Schema() {
			cells, err := datatable.Read[string](table, i)
			require.NoError(t, err)
			lines[0] = strings.TrimPrefix(lines[0]+"|"+column.Name, "|")
			for row, cell := range cells.All() {
				lines[1+row] = strings.TrimPrefix(lines[1+row]+"|"+cell, "|")
			}
		}
		return lines, nil
	}
}

func selection(table string, limit, offset int, columns ...pinot.Identifier) *pinot.Query {
	q := &pinot.Query{Source: pinot.Source{Table: table}, Limit: limit, Offset: offset}
	for _, column := range columns {
		q.Select = append(q.Select, column)
	}
	return q
}

func TestPlainSelections(t *testing.T) {
	ask := serve(t)
	for q, want := range map[*pinot.Query][]string{
		selection("t_OFFLINE", 1, 0, "*"):                         {"C|a|b", "a1b1|a1|b1"},
		selection("t_REALTIME", 10, 1, "b", "A", "b"):             {"b|A", "b2|a2", "b3|a3"},
		selection("t", 0, 0, "a"):                                 {"a"},
		selection("t", 10, 3, "a"):                                {"a"},
		selection("t_REALTIME_OFFLINE", 10, 0, "*"):               {"v", "view"},
		selection(`it's "odd";_OFFLINE`, 10, 0, "*"):              {`select|x" FROM t --`, "s|x"},
		selection(`it's "odd";`, 10, 0, `x" FROM t --`, "select"): {`x" FROM t --|select`, "x|s"},
	} {
		got, err := ask(q)
		require.NoError(t, err, want)
		assert.Equal(t, want, got)
	}
}

func TestUnknownNamesAreErrors(t *testing.T) {
	ask := serve(t)
	for q, want := range map[*pinot.Query]datatable.Code{
		selection("t", 1, 0, "a", "typo"):      datatable.CodeUnknownColumn,
		selection("t", 1, 0, `a", "b`):         datatable.CodeUnknownColumn,
		selection("t", 1, 0, "a\x00"):          datatable.CodeUnknownColumn,
		selection("u_OFFLINE", 1, 0, "*"):      datatable.CodeTableMissing,
		selection("", 1, 0, "*"):               datatable.CodeTableMissing,
		selection("t\x00", 1, 0, "*"):          datatable.CodeTableMissing,
		selection("t') WHERE 1 --", 1, 0, "*"): datatable.CodeTableMissing,
	} {
		_, err := ask(q)
		require.ErrorContains(t, err, "no such", "%+v", q)
		assert.Equal(t, want, sched.ExceptionFor(err).Code, err)
	}
}

func TestNothingIsIgnored(t *testing.T) {
	ask := serve(t)
	a := []pinot.Expression{pinot.Identifier("a")}
	for want, change := range map[string]func(*pinot.Query){
		"a filter":                func(q *pinot.Query) { q.Filter = pinot.Literal[bool]{Value: false} },
		"ORDER BY":                func(q *pinot.Query) { q.OrderBy = a },
		"GROUP BY":                func(q *pinot.Query) { q.GroupBy = a },
		"has GROUP BY":            func(q *pinot.Query) { q.GroupingSets = [][]int32{{}} },
		"HAVING":                  func(q *pinot.Query) { q.Having = a[0] },
		"EXPLAIN":                 func(q *pinot.Query) { q.Explain = true },
		"a subquery":              func(q *pinot.Query) { q.Subquery = new(pinot.Query) },
		"a join":                  func(q *pinot.Query) { q.Join = new(pinot.Join) },
		"a logical table":         func(q *pinot.Query) { q.PhysicalTables = []pinot.PhysicalTable{{Name: "p"}} },
		"no columns":              func(q *pinot.Query) { q.Select = nil },
		"* beside other columns":  func(q *pinot.Query) { q.Select = append(q.Select, pinot.Identifier("*")) },
		"a constant":              func(q *pinot.Query) { q.Select = append(q.Select, pinot.Literal[[]byte]{}) },
		`the function "distinct"`: func(q *pinot.Query) { q.Select[0] = pinot.Function{Name: "distinct", Operands: a} },
	} {
		q := selection("t", 10, 0, "a")
		change(q)
		_, err := ask(q)
		require.ErrorContains(t, err, want)
		assert.Equal(t, datatable.CodeValidation, sched.ExceptionFor(err).Code, want)
	}
}
