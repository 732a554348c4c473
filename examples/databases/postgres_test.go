//go:build integration && unix

package databases

import (
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/examples/internal/dbserver"
)

var postgresSamples = samples{
	{"smallint", "int16", "-32768 | 32767"},
	{"integer", "INT", "-2147483648 | 2147483647"},
	{"bigint", "LONG", "-9223372036854775808 | 9223372036854775807"},
	{"real", "FLOAT", "0.1 | '3.4028235e38' | '1e-45' | 'NaN' | '-Infinity' | '-0' | '7.038531e-26'"},
	{"double precision", "DOUBLE", "0.30000000000000004 | '1.7976931348623157e308' | '5e-324' | 'NaN' | 'Infinity' | '-0'"},
	{"numeric", "BIG_DECIMAL", "repeat('9', 131072)::numeric | 1e-16383 | -1.50 | 0"},
	{"numeric(15,2)", "decimal(15,2)", "-9999999999999.99 | 0 | 0.01"},
	{"numeric(1000,500)", "decimal(1000,500)", "1e500 - 1e-500 | 0"},
	{"numeric(3,-2)", "decimal(3,-2)", "99900 | 0"},
	{"numeric(3,5)", "decimal(3,5)", "-0.00999"},
	{"money", "STRING", "'-92233720368547758.08' | '92233720368547758.07'"},
	{"text", "STRING", "repeat('é', 1000000) | '' | '😀' | 'NULL'"},
	{"varchar(5)", "STRING", "'größe' | ''"},
	{"char(5)", "STRING", "'a' | ''"},
	{`"char"`, "STRING", "'a' | ''"},
	{"name", "STRING", "'a name'"},
	{"bytea", "BYTES", `'\x00ff' | ''`},
	{"boolean", "BOOLEAN", "true | false"},
	{"date", "date", "'4713-01-01 BC' | '5874897-12-31' | '2024-02-29' | '0001-01-01'"},
	{"timestamp", "timestamp(us)", "'4713-01-01 00:00:00 BC' | '294246-12-31 23:59:59.999999' | '1969-12-31 23:59:59.999999'"},
	{"timestamp(3)", "timestamp(us)", "'2024-02-29 12:00:00.001'"},
	{"timestamptz", "timestamp(us,UTC)", "'4713-01-01 00:00:00Z BC' | '294246-12-31 23:59:59.999999Z' | '2024-02-29 14:00:00.000001+02' | '1900-01-01Z'"},
	{"time", "time(us)", "'00:00' | '24:00' | '23:59:59.999999'"},
	{"timetz", "STRING", "'00:00+15:59' => 00:00:00+15:59 | '24:00-15:59' => 24:00:00-15:59 | '01:02:03.5-00:00:07' => 01:02:03.5-00:00:07 | '10:00Z' => 10:00:00+00"},
	{"interval", "STRING", "'-178000000 years' | '1 month -1 day 0.000001 seconds'"},
	{"mood", "STRING", "'happy'"},
	{"pair", "STRING", `ROW(1, 'a "b"') | ROW(NULL, NULL)`},
	{"positive", "INT", "7"},
	{"point", "STRING", "'(1e308,-0.1)'"},
	{"line", "STRING", "'{1,2,3}'"},
	{"lseg", "STRING", "'[(0,0),(1,1)]'"},
	{"box", "STRING", "'(1,1),(0,0)'"},
	{"path", "STRING", "'[(0,0),(1,1)]' | '((0,0),(1,1))'"},
	{"polygon", "STRING", "'((0,0),(1,1),(1,0))'"},
	{"circle", "STRING", "'<(0,0),1>'"},
	{"inet", "STRING", "'192.0.2.1' | '2001:db8::1/64'"},
	{"cidr", "STRING", "'192.0.2.0/24'"},
	{"macaddr", "STRING", "'ff:ff:ff:ff:ff:ff'"},
	{"macaddr8", "STRING", "'08:00:2b:01:02:03:04:05'"},
	{"bit(3)", "STRING", "B'010'"},
	{"varbit", "STRING", "B'' | B'000000001'"},
	{"tsvector", "STRING", "'a:1 fat:2B'"},
	{"tsquery", "STRING", "'fat & !rat'"},
	{"uuid", "UUID", "'ffffffff-ffff-ffff-ffff-ffffffffffff' | '123e4567-e89b-12d3-a456-426614174000'"},
	{"xml", "STRING", "'<a>é</a>'"},
	{"json", "JSON", `'{"b": 1,  "a": 1e400}' | 'null'`},
	{"jsonb", "JSON", `'[12345678901234567890123]' | 'null'`},
	{"jsonpath", "STRING", "'$.a[*]'"},
	{"int4range", "STRING", "'[1,5)' | 'empty'"},
	{"int8range", "STRING", "'(,)'"},
	{"numrange", "STRING", "'[0.10,1e30]'"},
	{"tsrange", "STRING", "'[2024-01-01,infinity]'"},
	{"tstzrange", "STRING", "'[2024-01-01Z,)'"},
	{"daterange", "STRING", "'[2024-01-01,2024-03-01)'"},
	{"int4multirange", "STRING", "'{[1,2),[5,7)}' | '{}'"},
	{"int8multirange", "STRING", "'{[1,2)}'"},
	{"nummultirange", "STRING", "'{[1.5,2)}'"},
	{"tsmultirange", "STRING", "'{[2024-01-01,)}'"},
	{"tstzmultirange", "STRING", "'{[2024-01-01Z,)}'"},
	{"datemultirange", "STRING", "'{[2024-01-01,)}'"},
	{"oid", "uint32", "4294967295 | 0"},
	{"xid", "uint32", "'4294967295'"},
	{"cid", "uint32", "'4294967295'"},
	{"xid8", "STRING", "'18446744073709551615'"},
	{"tid", "STRING", "'(4294967295,65535)'"},
	{"regclass", "STRING", "'pg_class'"},
	{"regtype", "STRING", "'integer'"},
	{"regproc", "STRING", "'now'"},
	{"pg_lsn", "STRING", "'FFFFFFFF/FFFFFFFF'"},
	{"pg_snapshot", "STRING", "'10:20:10,14'"},
	{"txid_snapshot", "STRING", "'10:20:10,14'"},
	{"smallint[]", "INT_ARRAY", "'{-32768,32767}' | '{}'"},
	{"integer[]", "INT_ARRAY", "'{-2147483648}'"},
	{"bigint[]", "LONG_ARRAY", "'{9223372036854775807}'"},
	{"real[]", "FLOAT_ARRAY", "'{0.1,NaN,-Infinity}'"},
	{"float8[]", "DOUBLE_ARRAY", "'{5e-324,-0}'"},
	{"numeric(5,2)[]", "BIG_DECIMAL_ARRAY", "'{1.50,-999.99}'"},
	{"boolean[]", "BOOLEAN_ARRAY", "'{t,f}'"},
	{"text[]", "STRING_ARRAY", `ARRAY['{', '', 'NULL', 'a,b', ' "\']`},
	{"bytea[]", "BYTES_ARRAY", `ARRAY['\x00ff', '']::bytea[]`},
	{"uuid[]", "UUID_ARRAY", "'{123e4567-e89b-12d3-a456-426614174000}'"},
	{"jsonb[]", "STRING_ARRAY", `ARRAY['{"a": 1}'::jsonb]`},
	{"timestamptz[]", "STRING_ARRAY", "'{2024-02-29 12:00:00.000001Z,infinity}'"},
	{"box[]", "STRING", "'{(1,1),(0,0);(2,2),(0,0)}'"},
	{"mood[]", "STRING", "'{happy,NULL}'"},
}

func TestPostgreSQL(t *testing.T) {
	databuffertest.CheckLeaks(t)
	url := dbserver.PostgreSQL(t)
	admin := connect(t, "pgx", url)
	execute(t, admin, "CREATE TYPE mood AS ENUM ('happy')", "CREATE TYPE pair AS (n integer, s text)", "CREATE DOMAIN positive AS integer CHECK (VALUE > 0)",
		"CREATE TABLE serials (a smallserial, b serial, c bigserial)", "INSERT INTO serials DEFAULT VALUES")
	postgresSamples.create(t, admin)

	for name, c := range map[string]struct {
		driver, parameters, where string
		args                      []any
	}{
		"pgx":              {driver: "pgx"},
		"pgx in text":      {driver: "pgx", parameters: "&default_query_exec_mode=simple_protocol"},
		"pq":               {driver: "postgres"},
		"pq prepared":      {driver: "postgres", where: "WHERE id >= $1", args: []any{0}},
		"pq in other zone": {driver: "postgres", parameters: "&timezone=Europe/Amsterdam"},
	} {
		t.Run(name, func(t *testing.T) {
			db := connect(t, c.driver, url+c.parameters)
			postgresSamples.arriveTyped(serve(t, db, sqltable.Options{Dialect: sqltable.DialectPostgreSQL}, c.args...), c.where)
			postgresSamples.arrive(serve(t, db, sqltable.Options{Type: sqltable.PostgreSQL}, c.args...), c.where)
			postgresSamples.arrive(serve(t, db, sqltable.Options{LookAheadBytes: 1 << 30}, c.args...), c.where)
		})
	}

	for _, driver := range []string{"pgx", "postgres"} {
		t.Run(driver+" queries", func(t *testing.T) {
			db := connect(t, driver, url)
			r := serve(t, db, sqltable.Options{Dialect: sqltable.DialectPostgreSQL})
			r.hasSchema("SELECT * FROM serials", "int16", "INT", "LONG")
			const computed = "SELECT count(*), sum(id), avg(id), sum(id::bigint), NULL, pg_sleep(0), ROW(1, 2) FROM every"
			r.hasSchema(computed, "LONG", "LONG", "BIG_DECIMAL", "BIG_DECIMAL", "STRING", "STRING", "STRING")
			r.matches(computed, nil)
			for expression, cause := range map[string]string{
				"'NaN'::numeric(5,2)":       `the text "NaN"`,
				"'-Infinity'::numeric":      `the text "-Infinity"`,
				"'infinity'::date":          `the text "infinity"`,
				"'-infinity'::timestamptz":  `the text "-infinity"`,
				"'294276-12-31'::timestamp": "the value 294276-12-31T00:00:00Z",
				"'{a,NULL}'::text[]":        "an array with a null element",
				"'{{1},{2}}'::int[]":        "an array of several dimensions",
				"'[0:1]={1,2}'::int[]":      "an array whose first index is not 1",
			} {
				r.refuses(expression, "", cause, "TEXT")
			}

			const row = "SELECT 1::smallint, 0.1::real, 1.5::numeric(5,2), '2024-02-29'::date, '[]'::json, gen_random_uuid(), 'a'::bytea"
			serve(t, db, sqltable.Options{Type: sqltable.PostgreSQL}).hasSchema(row, "INT", "FLOAT", "BIG_DECIMAL", "TIMESTAMP", "JSON", "UUID", "BYTES")
			if driver == "pgx" {
				serve(t, db, sqltable.Options{Type: sqltable.PostgreSQL}).hasSchema("SELECT now(), now()::timestamptz(3), 'infinity'::timestamp, localtime",
					"STRING", "TIMESTAMP", "STRING", "STRING")
			}
			serve(t, db, sqltable.Options{}).choosesTypes(row, "LONG", "DOUBLE", "STRING", "TIMESTAMP", "STRING", "STRING", "BYTES")
			serve(t, db, sqltable.Options{Dialect: sqltable.DialectMySQL}).fails(row, "needs DialectPostgreSQL")
		})
	}
}
