//go:build integration && unix

package main

import (
	"database/sql"
	"testing"

	_ "github.com/lib/pq" // unlike pgx, it runs several statements in one query
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/examples/internal/dbserver"
)

func TestAQueryIsReadToItsEnd(t *testing.T) {
	db := must(sql.Open("postgres", dbserver.PostgreSQL(t)))
	defer db.Close()
	require.Eventually(t, func() bool { return db.Ping() == nil }, patience, poll)

	for _, options := range []sqltable.Options{{}, {Type: sqltable.PostgreSQL}, {Dialect: sqltable.DialectPostgreSQL}, {Wait: func(wait func() error) error { return wait() }}} {
		run := func(query string) (rows int, _ error) {
			var b *datatable.Builder
			err := sqltable.Query(t.Context(), db, func(schema datatable.Schema) *datatable.Builder {
				b = datatable.NewBuilder(t.Context(), schema, datatable.Options{})
				t.Cleanup(b.Release)
				return b
			}, options, query)
			if err != nil {
				return 0, err
			}
			buf := must(b.Finish())
			defer buf.Release()
			return must(datatable.Peek(buf)).Rows, nil
		}
		for query, want := range map[string]string{
			"select 1 a, 2 b; select 3 c":                          "more than one result set",
			"select 1 a; select 2 a":                               "more than one result set",
			"select 1 a where false; select 3 c":                   "more than one result set",
			"select 1 a; select 3 c where false":                   "more than one result set",
			"select 1 a; set application_name = 'x'; select 3 c":   "more than one result set",
			"select 1 a; select 1/0":                               "division by zero",
			"select 1 a where false; select 1/0":                   "division by zero",
			"select 1 a; do 'begin raise exception ''late''; end'": "late",
		} {
			_, err := run(query)
			assert.ErrorContains(t, err, want, query)
		}
		for _, query := range []string{"select 1 a;", "set application_name = 'x'; select 1 a", "select 1 a; set application_name = 'x'"} {
			rows, err := run(query)
			require.NoError(t, err, query)
			assert.Equal(t, 1, rows, query)
		}
	}
}
