// Package sqltable copies the rows of a database/sql query into a table,
// without changing any value.
//
// # Column types
//
// For PostgreSQL, MySQL, MariaDB and DuckDB, set [Options.Dialect], and each type
// comes from the column's declaration. [Options.Convert] adds types of your own.
//
// A table's columns have one type each, fixed before its first row is sent,
// while a SQLite column may hold anything. So unless an option names a
// column's type, [Copy] looks at the values and takes the first that holds all:
//
//	LONG       integers
//	DOUBLE     reals, and integers up to 2^53 in magnitude
//	BOOLEAN    booleans
//	TIMESTAMP  times in whole milliseconds
//	STRING     any of those, and text that is valid UTF-8
//	BYTES      any of those, blobs, and any other text
//
// In a STRING or BYTES column, a number or a time is spelled with every digit
// needed to read it back: 7, 7.0, 0.30000000000000004, or RFC 3339. A column
// with nothing but nulls gets the type that its declaration suggests.
//
// With the drivers that have a [Dialect], the declarations are still used where
// the values would mislead, as when a driver gives text or a decimal as []byte.
//
// Copy holds only the first rows in memory. For a longer result it can learn
// about the rest from a second run of the query, [Options.Replay]. A value that
// it did not see in time, and that its column cannot hold, is a [*ValueError].
//
// # In a handler
//
// [Query] runs the query too. Give it Result.Yield as [Options.Wait], and the handler
// holds its permit only while it writes rows.
//
// # Reading the code
//
// Start at copy.go. scanner.go fetches rows, column.go chooses each column's type, and
// cell.go sets the cells. dialect.go has what the databases share, and postgres.go,
// mysql.go and duckdb*.go what is particular to each.
package sqltable
