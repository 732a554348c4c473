package sqltable

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// A Dialect takes each column's type, with its logical type, from the database's
// declaration. So a query has one schema whatever its rows are, and no row is
// held back. docs/databases.md lists the types. The zero value is no dialect.
type Dialect uint8

// The dialects. None of them imports its driver.
const (
	DialectPostgreSQL Dialect = iota + 1 // for github.com/jackc/pgx and github.com/lib/pq
	DialectMySQL                         // MySQL and MariaDB, for github.com/go-sql-driver/mysql
	DialectDuckDB                        // for github.com/duckdb/duckdb-go
)

// A database is what is known of one dialect.
type database struct {
	name    string
	drivers []string // how their import paths begin
	// text and binary are the types for CAST that hold any value.
	text, binary string
	// declare returns a column's rule under [Options.Dialect].
	declare func(*sql.ColumnType) rule
	// mend returns a column's rule when no Dialect was chosen but the driver is known. It
	// has only the corrections without which the column would fail or be wrong. named is the
	// type that the caller chose, or zero.
	mend func(column *sql.ColumnType, named datatable.Type) rule
}

var databases = [...]database{
	{text: "TEXT", binary: "BLOB", mend: func(*sql.ColumnType, datatable.Type) rule { return rule{} }},
	DialectPostgreSQL: {"PostgreSQL", []string{"github.com/jackc/pgx/", "github.com/lib/pq"}, "TEXT", "BYTEA", declarePostgres, mendPostgres},
	DialectMySQL:      {"MySQL", []string{"github.com/go-sql-driver/mysql"}, "CHAR", "BINARY", declareMySQL, mendMySQL},
	DialectDuckDB:     {"DuckDB", []string{"github.com/duckdb/duckdb-go"}, "VARCHAR", "BLOB", declareDuckDB, mendDuckDB},
}

// dialectOf returns the dialect that was chosen, or else that of a known driver.
func dialectOf(rows *sql.Rows, chosen Dialect) (Dialect, error) {
	if int(chosen) >= len(databases) {
		return 0, fmt.Errorf("sqltable: Options.Dialect is %d, which is no dialect", chosen)
	}
	path := driverPath(rows)
	for i, db := range databases {
		for _, prefix := range db.drivers {
			switch {
			case !strings.HasPrefix(path, prefix):
			case chosen == 0 || chosen == Dialect(i):
				return Dialect(i), nil
			default:
				return 0, fmt.Errorf("sqltable: Options.Dialect is for %s, but the driver %s needs Dialect%s", databases[chosen].name, path, db.name)
			}
		}
	}
	return chosen, nil
}

// driverPath returns the import path of the driver behind rows, if it can be found.
// Declarations cannot tell, since SQLite repeats any that it is given, and
// database/sql has no call for it.
func driverPath(rows *sql.Rows) string {
	field := reflect.ValueOf(rows).Elem().FieldByName("rowsi")
	if field.Kind() != reflect.Interface || field.IsNil() {
		return ""
	}
	t := field.Elem().Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath()
}

// castFor returns the SQL type of a column that would hold value and its neighbours.
func (db *database) castFor(value any) string {
	if kindOf(value) == kindBinary {
		return db.binary
	}
	return db.text
}

// A rule says how one column travels.
type rule struct {
	fixed   datatable.Type // zero if the values decide
	logical datatable.Logical
	textual bool // the driver's []byte is text
	// convert, if set, replaces each value that is not null. It may return a [refusal].
	convert    func(any) any
	unreadable bool // the driver fails on any value
}

// A refusal stands for a value that no cell can hold, and describes it.
type refusal string

func plain(t datatable.Type) rule { return rule{fixed: t} }

func logical(l datatable.Logical) rule { return rule{fixed: l.Column("").Type, logical: l} }

func ofKind(kind datatable.Kind) rule { return logical(datatable.Logical{Kind: kind}) }

func counting(kind datatable.Kind, unit time.Duration) rule {
	return logical(datatable.Logical{Kind: kind, Unit: unit})
}

func instants(unit time.Duration) rule {
	return logical(datatable.Logical{Kind: datatable.KindTimestamp, Unit: unit, Zone: "UTC"})
}

// decimal leaves out a precision that no logical type has, which is how some drivers say "any".
func decimal(precision, scale int64) rule {
	const most = 1000
	if precision < 1 || precision > most || scale < -most || scale > most {
		return plain(datatable.TypeBigDecimal)
	}
	return logical(datatable.Logical{Kind: datatable.KindDecimal, Precision: int16(precision), Scale: int16(scale)})
}

func (r rule) converting(convert func(any) any) rule {
	r.convert = convert
	return r
}
