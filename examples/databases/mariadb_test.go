//go:build integration && unix

package databases

import (
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/examples/internal/dbserver"
)

var mariaSamples = samples{
	{"TINYINT", "int8", "-128 | 127"},
	{"TINYINT UNSIGNED", "uint8", "0 | 255"},
	{"BOOLEAN", "int8", "true | false | 2"},
	{"SMALLINT", "int16", "-32768 | 32767"},
	{"SMALLINT UNSIGNED", "uint16", "0 | 65535"},
	{"MEDIUMINT", "INT", "-8388608 | 8388607"},
	{"MEDIUMINT UNSIGNED", "uint32", "0 | 16777215"},
	{"INT", "INT", "-2147483648 | 2147483647"},
	{"INT UNSIGNED", "uint32", "0 | 4294967295"},
	{"INT(5) ZEROFILL", "uint32", "7"},
	{"BIGINT", "LONG", "-9223372036854775808 | 9223372036854775807"},
	{"BIGINT UNSIGNED", "uint64", "0 | 18446744073709551615 | 9223372036854775808"},
	{"DECIMAL(15,2)", "decimal(15,2)", "-9999999999999.99 | 0"},
	{"DECIMAL(65,30)", "BIG_DECIMAL", "CONCAT('-', REPEAT('9', 35), '.', REPEAT('9', 30)) | 0"},
	{"DECIMAL(38,38)", "decimal(38,38)", "CONCAT('0.', REPEAT('9', 38))"},
	{"DECIMAL(6,2) ZEROFILL", "decimal(6,2)", "1.5 | 9999.99"},
	{"FLOAT", "FLOAT", "0.1 | -3.402823466e38 | 1.175494351e-38"},
	{"DOUBLE", "DOUBLE", "0.30000000000000004 | 1.7976931348623157e308 | 5e-324"},
	{"BIT(1)", "BYTES", "1 | 0"},
	{"BIT(64)", "BYTES", "18446744073709551615 | 0"},
	{"CHAR(5)", "STRING", "'größe' | ''"},
	{"VARCHAR(5)", "STRING", `'😀' | '' | 'a\0b'`},
	{"VARCHAR(5) CHARACTER SET latin1", "STRING", "'é'"},
	{"VARCHAR(5) COLLATE utf8mb4_bin", "STRING", "'é'"},
	{"TINYTEXT", "STRING", "'é'"},
	{"TEXT", "STRING", "'é' | ''"},
	{"MEDIUMTEXT", "STRING", "'é'"},
	{"LONGTEXT", "STRING", "REPEAT('é', 1000000)"},
	{"JSON", "STRING", `'{"a": 12345678901234567890123}' | 'null'`},
	{"ENUM('a', 'é')", "STRING", "'é'"},
	{"SET('a', 'b')", "STRING", "'a,b' | ''"},
	{"BINARY(3)", "BYTES", "X'00ff' | 'abc'"},
	{"VARBINARY(3)", "BYTES", "X'00ff' | ''"},
	{"TINYBLOB", "BYTES", "X'ff'"},
	{"BLOB", "BYTES", "X'ff' | ''"},
	{"MEDIUMBLOB", "BYTES", "'text'"},
	{"LONGBLOB", "BYTES", "X'ff'"},
	{"INET4", "STRING", "'192.0.2.1'"},
	{"INET6", "STRING", "'2001:db8::1'"},
	{"UUID", "STRING", "'123e4567-e89b-12d3-a456-426614174000'"},
	{"DATE", "date", "'1000-01-01' | '9999-12-31' | '0001-01-02'"},
	{"TIME", "duration(us)", "'-838:59:59' | '00:00:00'"},
	{"TIME(6)", "duration(us)", "'838:59:59.999999' | '-00:00:00.000001'"},
	{"DATETIME", "timestamp(us)", "'1000-01-01 00:00:00'"},
	{"DATETIME(6)", "timestamp(us)", "'9999-12-31 23:59:59.999999' | '1969-12-31 23:59:59.999999'"},
	{"TIMESTAMP(6) NULL", "timestamp(us)", "'1970-01-01 00:00:01' | '2038-01-19 03:14:07.999999'"},
	{"YEAR", "int16", "1901 | 2155 | 0"},
	{"GEOMETRY", "BYTES", "POINT(1, 2)"},
	{"POINT", "BYTES", "POINT(1e308, -0.1)"},
	{"LINESTRING", "BYTES", "ST_GeomFromText('LINESTRING(0 0,1 1)')"},
	{"POLYGON", "BYTES", "ST_GeomFromText('POLYGON((0 0,1 1,1 0,0 0))')"},
	{"MULTIPOINT", "BYTES", "ST_GeomFromText('MULTIPOINT(0 0,1 1)')"},
	{"MULTILINESTRING", "BYTES", "ST_GeomFromText('MULTILINESTRING((0 0,1 1))')"},
	{"MULTIPOLYGON", "BYTES", "ST_GeomFromText('MULTIPOLYGON(((0 0,1 1,1 0,0 0)))')"},
	{"GEOMETRYCOLLECTION", "BYTES", "ST_GeomFromText('GEOMETRYCOLLECTION(POINT(0 0))')"},
}

func TestMariaDB(t *testing.T) {
	databuffertest.CheckLeaks(t)
	name := dbserver.MariaDB(t)
	db := connect(t, "mysql", name)
	mariaSamples.create(t, db)
	execute(t, db, "CREATE TABLE few (id INT PRIMARY KEY, price DECIMAL(5,2) NOT NULL, big BIGINT UNSIGNED NOT NULL, day DATE NOT NULL, flag BOOLEAN)",
		"INSERT INTO few VALUES (1, 999.99, 1, '0000-00-00', true), (2, -0.01, 18446744073709551615, '2024-02-00', false)")
	dialect := sqltable.Options{Dialect: sqltable.DialectMySQL}

	for mode, c := range map[string]struct {
		parameters, where string
		args              []any
	}{
		"text":                  {},
		"text with parseTime":   {parameters: "?parseTime=true"},
		"binary":                {where: "WHERE id >= ?", args: []any{0}},
		"binary with parseTime": {parameters: "?parseTime=true", where: "WHERE id >= ?", args: []any{0}},
	} {
		t.Run(mode, func(t *testing.T) {
			db := connect(t, "mysql", name+c.parameters)
			mariaSamples.arriveTyped(serve(t, db, dialect, c.args...), c.where)
			mariaSamples.arrive(serve(t, db, sqltable.Options{LookAheadBytes: 1 << 30}, c.args...), c.where)
		})
	}

	t.Run("computed columns", func(t *testing.T) {
		r := serve(t, db, dialect)
		r.hasSchema("SELECT id, price, flag FROM few", "INT", "decimal(5,2)", "int8")
		for _, query := range []string{
			"SELECT sum(price), avg(price), sum(big), avg(big), count(*), bit_or(big), std(price), group_concat(id) FROM few",
			"SELECT price * price, price / 0.007, price + 0.01, -price, round(price), round(price, -3), ceil(price), price % 7, big / 3, big * 1.5, 1 / 3, 0.5, NULL FROM few",
			"SELECT price FROM few UNION SELECT big FROM few UNION SELECT -1 UNION SELECT NULL",
			"SELECT id, sum(price) FROM few GROUP BY id WITH ROLLUP",
			"SELECT id + 1, 'a', count(*) FROM few GROUP BY 1, 2 WITH ROLLUP",
			"SELECT id, max(price) FROM few WHERE id < 0",
			"SELECT b.id, b.price, (SELECT id FROM few WHERE id < 0), lag(a.id) OVER (ORDER BY a.id) FROM few a LEFT JOIN few b ON b.id = a.id + 1",
			"SELECT * FROM (SELECT id FROM few) a LEFT JOIN (SELECT 1 AS one, id FROM few) b ON b.id = a.id + 1",
			"SELECT id DIV 0, CAST(day AS DATETIME) + INTERVAL 1 DAY, dayname(day), sqrt(-id), unhex('x'), CAST('x' AS DATE), CAST('x' AS TIME) FROM few",
			"SELECT sum(price) OVER (), min(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING), TIMEDIFF('10:00', '11:00:00.5') FROM few",
			"SELECT ceil(9.9), floor(-9.9), round(9.99, 1), round(9.5), round(-99, -2), 9.9 + 9.9, truncate(9.99, 1), 9 / 0.1, coalesce(NULL, 99, 0.001), 1 % 0.3",
			"SELECT @n := price * 1.5, CAST(1e30 AS DECIMAL(5,2)), 1 / 3 * 3, 1 / 3 / 7 / 11, 0.1234567890123456789012345678901234567 * 0.1234567 FROM few",
			"SELECT c13_decimal * 1000, c13_decimal + c13_decimal, c13_decimal / 0.001, c14_decimal * c14_decimal, c13_decimal + c14_decimal FROM every",
			"SELECT -c0_tinyint, abs(c7_int), -c7_int, -c8_int, c7_int - 1, c7_int DIV -1, round(c0_tinyint, -2), ~0, c18_bit + 0, coalesce(c1_tinyint, -1) FROM every",
			"SELECT unix_timestamp(c45_timestamp), time_to_sec(c42_time), to_seconds(c44_datetime), c44_datetime + 0, c42_time + 0, max(c19_bit) FROM every GROUP BY id",
			"SHOW COLUMNS FROM few", "SHOW TABLE STATUS LIKE 'few'", "EXPLAIN SELECT 1", "SHOW INDEX FROM few", "CHECKSUM TABLE missing",
		} {
			t.Run(query, func(t *testing.T) { serve(t, db, dialect).matches(query, nil) })
		}
	})

	t.Run("settings of the driver", func(t *testing.T) {
		r := serve(t, connect(t, "mysql", name+"?tinyInt1IsBool=true&parseTime=true&loc=Asia%2FTokyo"), dialect)
		got, err := r.fetch("SELECT flag, TIMESTAMP'2024-02-29 01:00:00', DATE'2024-02-29' FROM few WHERE id = 1", true)
		require.NoError(t, err)
		midnight := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
		assert.Equal(t, [][]any{{true, midnight.Add(time.Hour), midnight}}, got.rows, "the clock reads as it does in the database")
		r.refuses("day", "FROM few WHERE id = 1", "0000-00-00, which parseTime does not tell from 0001-01-01", "CHAR")
		serve(t, connect(t, "mysql", name+"?charset=latin1"), dialect).refuses("CHAR(233 USING latin1)", "", "which is not UTF-8", "BINARY")
	})

	t.Run("dates that do not exist", func(t *testing.T) {
		r := serve(t, db, dialect)
		r.refuses("day", "FROM few WHERE id = 1", `the text "0000-00-00"`, "CHAR")
		r.refuses("day", "FROM few WHERE id = 2", `the text "2024-02-00"`, "CHAR")
	})

	t.Run("no dialect", func(t *testing.T) {
		r := serve(t, db, sqltable.Options{})
		r.choosesTypes("SELECT id, price, big, day, 'a', X'61' FROM few", "LONG", "BIG_DECIMAL", "BIG_DECIMAL", "STRING", "STRING", "BYTES")
		r.choosesTypes("SELECT big FROM few WHERE id = 1", "LONG")
		serve(t, db, sqltable.Options{LookAheadBytes: 1}).refuses("big", "FROM few, seq_1_to_3 ORDER BY id", "the value 18446744073709551615", "CHAR")
	})

	t.Run("result sets", func(t *testing.T) {
		execute(t, db, "CREATE PROCEDURE one() BEGIN DO 1; SELECT 1; DO 2; END",
			"CREATE PROCEDURE two() BEGIN SELECT 1, 2; SELECT 3; END",
			"CREATE PROCEDURE second_empty() BEGIN SELECT 1; SELECT id FROM few WHERE false; END",
			"CREATE PROCEDURE first_empty() BEGIN SELECT id FROM few WHERE false; SELECT 1; END",
			"CREATE PROCEDURE late() BEGIN SELECT 1; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'too late'; END",
			"CREATE PROCEDURE echo(n INT) BEGIN SELECT n; IF n > 1 THEN SELECT n; END IF; END")
		several := connect(t, "mysql", name+"?multiStatements=true")
		for _, options := range []sqltable.Options{{}, dialect} {
			r := serve(t, several, options)
			for _, query := range []string{"CALL two()", "CALL second_empty()", "CALL first_empty()", "SELECT 1; DO 1; SELECT 2"} {
				r.fails(query, "more than one result set")
			}
			r.fails("CALL late()", "too late")
			r.fails("SELECT 1; SELECT * FROM missing", "doesn't exist")
			r.matches("CALL one()", nil)
			r.matches("DO 1; SELECT 1; DO 2", nil)
			serve(t, db, options, 1).matches("CALL echo(?)", nil)
			serve(t, db, options, 2).fails("CALL echo(?)", "more than one result set")
		}
	})
}
