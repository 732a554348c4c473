//go:build integration && unix

package databases

import (
	"database/sql"
	"encoding/json"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
)

var duckSamples = samples{
	{"BOOLEAN", "BOOLEAN", "true | false"},
	{"TINYINT", "int8", "-128 | 127"},
	{"SMALLINT", "int16", "-32768 | 32767"},
	{"INTEGER", "INT", "-2147483648 | 2147483647"},
	{"BIGINT", "LONG", "-9223372036854775808 | 9223372036854775807"},
	{"HUGEINT", "decimal(39,0)", "'-170141183460469231731687303715884105728' | '170141183460469231731687303715884105727'"},
	{"UTINYINT", "uint8", "0 | 255"},
	{"USMALLINT", "uint16", "0 | 65535"},
	{"UINTEGER", "uint32", "0 | 4294967295"},
	{"UBIGINT", "uint64", "0 | 18446744073709551615"},
	{"UHUGEINT", "decimal(39,0)", "0 | '340282366920938463463374607431768211455'"},
	{"BIGNUM", "BIG_DECIMAL", "'-' || repeat('9', 400) | 0"},
	{"FLOAT", "FLOAT", "0.1 | '3.4028235e38' | 'NaN' | '-Infinity' | '-0.0'"},
	{"DOUBLE", "DOUBLE", "'1.7976931348623157e308' | '5e-324' | 'NaN' | 'Infinity'"},
	{"DECIMAL(4,1)", "decimal(4,1)", "-999.9 | 0"},
	{"DECIMAL(18,3)", "decimal(18,3)", "999999999999999.999"},
	{"DECIMAL(38,10)", "decimal(38,10)", "'-9999999999999999999999999999.9999999999' | 0"},
	{"VARCHAR", "STRING", "repeat('é', 1000000) | '' | 'a' || chr(0) || '😀'"},
	{"ENUM('a', 'é')", "STRING", "'é'"},
	{"BLOB", "BYTES", `'\x00\xFF' | ''`},
	{"BIT", "STRING", "'000000001' | '0'"},
	{"UUID", "UUID", "'ffffffff-ffff-ffff-ffff-ffffffffffff' | '00000000-0000-0000-0000-000000000000'"},
	{"GEOMETRY", "BYTES", "'POINT (1 2)'"},
	{"DATE", "date", "'5877642-06-25 (BC)' | '5881580-07-10' | '2024-02-29'"},
	{"TIME", "time(us)", "'00:00:00' | '23:59:59.999999'"},
	{"TIMETZ", "STRING", "'00:00:00+15:59:59' => 00:00:00+15:59:59 | '23:59:59.5-02' => 23:59:59.5-02"},
	{"TIMESTAMP_S", "timestamp(s)", "'290309-12-22 (BC) 00:00:00' | '294247-01-10 04:00:54'"},
	{"TIMESTAMP_MS", "timestamp(ms)", "'290309-12-22 (BC) 00:00:00' | '294247-01-10 04:00:54.775'"},
	{"TIMESTAMP", "timestamp(us)", "'290309-12-22 (BC) 00:00:00' | '294247-01-10 04:00:54.775806'"},
	{"TIMESTAMP_NS", "timestamp(ns)", "'1677-09-22 00:00:00' | '2262-04-11 23:47:16.854775806'"},
	{"TIMESTAMPTZ", "timestamp(us,UTC)", "'2024-02-29 14:00:00.000001+02' | '1969-12-31 23:59:59.999999+00'"},
	{"INTERVAL", "STRING", "'14 months -1 day 0.000001 seconds' => 1 year 2 months -1 day 00:00:00.000001 | '0 days' => 00:00:00"},
	{"JSON", "JSON", `'{"b": [1.5, null], "a": "<é>"}' => {"a":"<é>","b":[1.5,null]} | '"text"' => "text" | '7' => 7`},
	{"TINYINT[]", "INT_ARRAY", "[-128, 127] | []"},
	{"UINTEGER[]", "LONG_ARRAY", "[4294967295]"},
	{"UBIGINT[]", "BIG_DECIMAL_ARRAY", "[0, 18446744073709551615]"},
	{"HUGEINT[]", "BIG_DECIMAL_ARRAY", "['-170141183460469231731687303715884105728']"},
	{"DECIMAL(5,2)[]", "BIG_DECIMAL_ARRAY", "[1.5, -999.99]"},
	{"FLOAT[3]", "FLOAT_ARRAY", "['0.1', 'NaN', '-Infinity']"},
	{"DOUBLE[]", "DOUBLE_ARRAY", "[5e-324]"},
	{"BOOLEAN[]", "BOOLEAN_ARRAY", "[true, false]"},
	{"VARCHAR[]", "STRING_ARRAY", "['', 'NULL', '{a,b}']"},
	{"BIT[]", "STRING_ARRAY", "['010']"},
	{"BLOB[]", "BYTES_ARRAY", `['\xFF', '']`},
	{"UUID[]", "UUID_ARRAY", "['123e4567-e89b-12d3-a456-426614174000']"},
	{"DATE[]", "JSON", `['2024-02-29', NULL, '-infinity'] => ["2024-02-29",null,"-infinity"] | [] => []`},
	{"INTEGER[][]", "JSON", "[[1, NULL], [], NULL] => [[1,null],[],null]"},
	{`STRUCT(z HUGEINT, "a ""b"", (c)[]" DECIMAL(5,2)[], f FLOAT[])`, "JSON",
		`ROW(18446744073709551616, [1.5], ['0.1', 'NaN', '-Infinity']) => {"z":18446744073709551616,"a \"b\", (c)[]":[1.50],"f":[0.1,"NaN","-Infinity"]}`},
	{"STRUCT(n TIMESTAMP_NS, z TIMESTAMPTZ, t TIME, i INTERVAL)", "JSON",
		`ROW('2024-02-29 00:00:00.000000001', '2024-02-29 02:00:00+02', '01:02:03', '2 days') => {"n":"2024-02-29T00:00:00.000000001","z":"2024-02-29T00:00:00.000000Z","t":"01:02:03","i":"2 days"}`},
	{"STRUCT(b BLOB, u UUID, x BIT, j JSON, m UBIGINT)[]", "JSON",
		`[ROW('\xFF', '123e4567-e89b-12d3-a456-426614174000', '01', '[1]', 18446744073709551615)] => [{"b":"/w==","u":"123e4567-e89b-12d3-a456-426614174000","x":"01","j":[1],"m":18446744073709551615}]`},
	{"MAP(VARCHAR, INTEGER)", "JSON", `MAP {'z': 1, 'a': NULL} => {"z":1,"a":null} | MAP {} => {}`},
	{"MAP(DECIMAL(3,1), MAP(DATE, BOOLEAN))", "JSON", `MAP {1.5: MAP {'2024-02-29': true}} => {"1.5":{"2024-02-29":true}}`},
	{"UNION(n INTEGER, s VARCHAR)", "JSON", `union_value(n := 1) => {"n":1} | union_value(s := 'a') => {"s":"a"}`},
}

func TestDuckDB(t *testing.T) {
	databuffertest.CheckLeaks(t)
	db := connect(t, "duckdb", "?autoinstall_known_extensions=false&threads=1")
	duckSamples.create(t, db)
	dialect := sqltable.Options{Dialect: sqltable.DialectDuckDB}

	t.Run("every type", func(t *testing.T) { duckSamples.arriveTyped(serve(t, db, dialect), "") })

	t.Run("no dialect", func(t *testing.T) {
		r := serve(t, db, sqltable.Options{LookAheadBytes: 1 << 30})
		duckSamples.arrive(r, "")
		r.choosesTypes("SELECT 1::TINYINT, 1.5, sum(1), [1], {'a': 1}, DATE '2024-02-29', uuid()",
			"LONG", "BIG_DECIMAL", "BIG_DECIMAL", "INT_ARRAY", "JSON", "TIMESTAMP", "BYTES")
		got, err := r.fetch("SELECT 'infinity'::TIMESTAMP, '-infinity'::DATE", true)
		require.NoError(t, err)
		assert.Equal(t, [][]any{{"infinity", "-infinity"}}, got.rows)
	})

	t.Run("computed columns", func(t *testing.T) {
		r := serve(t, db, dialect)
		const query = "SELECT sum(id), avg(id), count(*), sum(id * 0.5), list(id ORDER BY id) FROM every"
		r.hasSchema(query, "decimal(39,0)", "DOUBLE", "LONG", "decimal(38,1)", "INT_ARRAY")
		r.matches(query, nil)
		r.matches("SELECT NULL, []", nil)
	})

	t.Run("text is as DuckDB prints it", func(t *testing.T) {
		got, err := serve(t, db, dialect).fetch(`SELECT i, i::VARCHAR FROM (SELECT to_months(m) + to_days(d) + to_microseconds(u) AS i
			FROM unnest([0, 1, -1, -13, 2147483647]) a(m), unnest([0, -1, 2]) b(d), unnest([0, -1, 36000000000, 9223372036854775807]) c(u))`, true)
		require.NoError(t, err)
		require.Len(t, got.rows, 60)
		for _, row := range got.rows {
			assert.Equal(t, row[1], row[0])
		}
	})

	t.Run("DuckDB's own samples", func(t *testing.T) {
		r := serve(t, db, dialect)
		for _, column := range r.direct("DESCRIBE FROM test_all_types()") {
			name := textOf(column[0])
			got, err := r.fetch(`SELECT "`+name+`" FROM test_all_types()`, true)
			if err != nil {
				assert.ErrorContains(t, err, `("`+name+`")`)
				assert.Regexp(t, "a null element|infinity|cannot read its type", err.Error())
				continue
			}
			for _, row := range got.rows {
				if got.schema[0].Type == datatable.TypeJSON && row[0] != nil {
					assert.True(t, json.Valid([]byte(textOf(row[0]))), name)
				}
			}
		}
	})

	t.Run("errors", func(t *testing.T) {
		const infinite, unreadable = `infinity"`, "the driver cannot read its type"
		for expression, cause := range map[string]string{
			"'infinity'::DATE": infinite, "'-infinity'::DATE": infinite, "'infinity'::TIMESTAMP": infinite,
			"'infinity'::TIMESTAMP_S": infinite, "'-infinity'::TIMESTAMP_S": infinite, "'-infinity'::TIMESTAMP_MS": infinite,
			"'-infinity'::TIMESTAMPTZ": infinite, "'infinity'::TIMESTAMP_NS": infinite,
			"'01:02:03'::TIME_NS": unreadable, "['01:02:03'::TIME_NS]": unreadable, "1::VARIANT": unreadable,
			"[1, NULL]":                  "an array with a null element",
			"['{}'::JSON]":               "a list of JSON",
			"'[9007199254740993]'::JSON": "which the driver may have rounded",
			"MAP {[1]: 2}":               unreadable, "MAP {'a'::BLOB: 2}": unreadable, "MAP {'1'::BIT: 2}": unreadable,
			"ROW(1, 2)": unreadable, "{'a': ROW(1, 2)}": unreadable,
			"'2024-02-29'::TIMESTAMPTZ_NS": unreadable,
		} {
			t.Run(expression, func(t *testing.T) { serve(t, db, dialect).refuses(expression, "", cause, "VARCHAR") })
		}
	})

	t.Run("result sets", func(t *testing.T) {
		for _, options := range []sqltable.Options{{}, dialect} {
			r := serve(t, db, options)
			r.fails("SELECT 1 a, 2 b; SELECT 3 c", "more than one result set")
			r.fails("FROM every; SET threads = 1", "more than one result set")
			r.fails("SELECT 1; SELECT error('too late')", "too late")
			r.matches("SET threads = 1; SELECT ';' AS \"a;\"; -- the end", nil)
		}
	})

	t.Run("a conversion", func(t *testing.T) {
		options := dialect
		options.Convert = func(column *sql.ColumnType) sqltable.Conversion {
			if column.DatabaseTypeName() != "INTERVAL" {
				return sqltable.Conversion{}
			}
			return sqltable.Conversion{
				Logical: datatable.Logical{Kind: datatable.KindDuration, Unit: time.Microsecond},
				Value:   func(v any) (any, error) { return v.(duckdb.Interval).Micros, nil },
			}
		}
		got, err := serve(t, db, options).fetch("SELECT INTERVAL 90 MINUTES, 1::UTINYINT", true)
		require.NoError(t, err)
		assert.Equal(t, [][]any{{90 * time.Minute, uint8(1)}}, got.rows)
	})
}
