//go:build integration && unix

package databases

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/examples/internal/loopback"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

func connect(t *testing.T, driver, name string) *sql.DB {
	db, err := sql.Open(driver, name)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.Eventually(t, func() bool { return db.Ping() == nil }, time.Minute, 50*time.Millisecond)
	return db
}

func execute(t *testing.T, db *sql.DB, statements ...string) {
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(t, err, "%.200s", statement)
	}
}

// A rig is a server in front of a database.
type rig struct {
	t      *testing.T
	db     *sql.DB
	client *transport.Client
	args   []any // for every query
}

func serve(t *testing.T, db *sql.DB, options sqltable.Options, args ...any) *rig {
	handler := sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		waiting := options
		waiting.Wait = res.Yield
		return sqltable.Query(ctx, db, res.Rows, waiting, req.Query, args...)
	})
	return &rig{t, db, loopback.Serve(t, handler, gate.Limits{}), args}
}

type answer struct {
	schema datatable.Schema
	rows   [][]any
	blocks int
}

func (r *rig) fetch(query string, whole bool) (a answer, err error) {
	_, err = loopback.Fetch(r.t, r.client, &sched.Request{Query: query}, whole, func(table *datatable.Table) {
		if a.schema == nil {
			a.schema = table.Schema()
		}
		if table.Rows() == 0 {
			return
		}
		a.blocks++
		reader, err := datatable.ReadRows(table)
		require.NoError(r.t, err)
		for _, row := range reader.All() {
			a.rows = append(a.rows, row)
		}
	})
	return a, err
}

func (r *rig) direct(query string) (all [][]any) {
	rows, err := r.db.Query(query, r.args...)
	require.NoError(r.t, err, query)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(r.t, err)
	for rows.Next() {
		row, targets := make([]any, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		require.NoError(r.t, rows.Scan(targets...))
		all = append(all, row)
	}
	require.NoError(r.t, rows.Err())
	return all
}

// matches checks each cell, whole and streamed, against the driver's own.
// spelled, if set, gives the text that a cell must be if it is a string.
func (r *rig) matches(query string, spelled func(row, column int) string) (streamed answer) {
	want := r.direct(query)
	require.NotEmpty(r.t, want, query)
	for _, whole := range []bool{true, false} {
		got, err := r.fetch(query, whole)
		require.NoError(r.t, err, query)
		require.Len(r.t, got.rows, len(want), query)
		for i, row := range got.rows {
			for j, cell := range row {
				if text, ok := cell.(string); ok && spelled != nil && text != "" && text == spelled(i, j) {
					continue
				}
				assert.True(r.t, same(want[i][j], cell), "%v, row %d: the driver gives %T %.200v, the client %T %.200v",
					got.schema[j], i, want[i][j], textOf(want[i][j]), cell, textOf(cell))
			}
		}
		streamed = got
	}
	return streamed
}

// hasSchema checks the types of a query's columns, with its rows and without.
func (r *rig) hasSchema(query string, want ...string) {
	r.choosesTypes(query, want...)
	r.choosesTypes(query+" LIMIT 0", want...)
}

func (r *rig) choosesTypes(query string, want ...string) {
	for _, whole := range []bool{true, false} {
		got, err := r.fetch(query, whole)
		require.NoError(r.t, err, query)
		require.Len(r.t, got.schema, len(want), query)
		for i, c := range got.schema {
			assert.Equal(r.t, want[i], typeOf(c), "%s in %.60s", c.Name, query)
		}
	}
}

func typeOf(c datatable.Column) string {
	name := c.Type.String()
	if c.Logical.Kind != 0 {
		name = c.Logical.String()
	}
	if c.NotNull {
		name += " not-null"
	}
	return name
}

func (r *rig) fails(query, message string) {
	for _, whole := range []bool{true, false} {
		_, err := r.fetch(query, whole)
		assert.ErrorContains(r.t, err, message, query)
	}
}

// refuses checks that a value fails with advice, and that following the advice delivers it.
func (r *rig) refuses(expression, rest, cause, cast string) {
	_, err := r.fetch("SELECT "+expression+" AS odd "+rest, true)
	assert.ErrorContains(r.t, err, `column 0 ("odd")`, expression)
	assert.ErrorContains(r.t, err, cause+"; select it as CAST(... AS "+cast+")", expression)
	r.matches(fmt.Sprintf("SELECT CAST(%s AS %s) %s", expression, cast, rest), nil)
}

// A sample is a column of the table of every type. Its values are SQL, with " | " between them.
// After " => " comes the text that sqltable makes of a value for which the driver has a type of its own.
type sample struct{ declared, arrives, values string }

type samples []sample

func (all samples) value(row, column int) (literal, spelled string) {
	values := strings.Split(all[column].values, " | ")
	if row >= len(values) {
		return "NULL", ""
	}
	literal, spelled, _ = strings.Cut(values[row], " => ")
	return literal, spelled
}

// create makes the table "every", whose last row is all nulls.
func (all samples) create(t *testing.T, db *sql.DB) {
	columns, rows := []string{"id INTEGER"}, 0
	for i, s := range all {
		columns = append(columns, all.name(i)+" "+s.declared)
		rows = max(rows, strings.Count(s.values, " | ")+2)
	}
	execute(t, db, "CREATE TABLE every ("+strings.Join(columns, ", ")+")")
	for row := range rows {
		literals := []string{fmt.Sprint(row)}
		for i := range all {
			literal, _ := all.value(row, i)
			literals = append(literals, literal)
		}
		execute(t, db, "INSERT INTO every VALUES ("+strings.Join(literals, ", ")+")")
	}
}

func (all samples) name(i int) string {
	word := strings.FieldsFunc(all[i].declared, func(r rune) bool { return strings.ContainsRune(` (["`, r) })[0]
	return fmt.Sprintf("c%d_%s", i, strings.ToLower(word))
}

func (all samples) query(where string) string {
	names := make([]string, len(all))
	for i := range all {
		names[i] = all.name(i)
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM every " + where + " ORDER BY id"
}

// arrive checks every cell of the table.
func (all samples) arrive(r *rig, where string) {
	streamed := r.matches(all.query(where), func(row, column int) string {
		_, spelled := all.value(row, column)
		return spelled
	})
	assert.Greater(r.t, streamed.blocks, 1, "a long value should split the stream")
}

// arriveTyped checks the schema too, as a dialect gives it.
func (all samples) arriveTyped(r *rig, where string) {
	all.arrive(r, where)
	types := make([]string, len(all))
	for i, s := range all {
		types[i] = s.arrives
	}
	r.hasSchema(all.query(where), types...)
	r.choosesTypes(all.query(cmp.Or(where, "WHERE true")+" AND id < 0"), types...)
}
