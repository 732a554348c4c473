package sqlitedb

import (
	"database/sql/driver"
	"io"

	"github.com/ncruces/go-sqlite3"
)

// rows gives each value as SQLite stores it, whatever its column's declaration.
type rows struct {
	interrupt *interrupt
	conn      *conn
	stmt      *sqlite3.Stmt
	names     []string
	declared  []string
	onRow     bool // the statement is at a row
	taken     bool // Next has returned that row
}

// start steps to the first row before it reads the columns, because that step
// compiles the statement again if another process has changed the schema.
func (r *rows) start() error {
	r.onRow = r.stmt.Step()
	if err := r.stmt.Err(); err != nil {
		return err
	}
	for i := range r.stmt.ColumnCount() {
		r.names = append(r.names, r.stmt.ColumnName(i))
		r.declared = append(r.declared, r.stmt.ColumnDeclType(i))
	}
	return nil
}

func (r *rows) Columns() []string { return r.names }

// ColumnTypeDatabaseTypeName implements [driver.RowsColumnTypeDatabaseTypeName].
func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.declared[i] }

func (r *rows) Next(dest []driver.Value) error {
	err := r.conn.call(r.interrupt, func() error {
		if r.taken && r.onRow {
			r.interrupt.skip = true // sqltable checks between rows, without reading the clock for each
			r.onRow = r.stmt.Step()
		}
		r.taken = true
		for i := 0; r.onRow && i < len(dest); i++ {
			dest[i] = r.borrowValue(i)
		}
		return r.stmt.Err()
	})
	if err == nil && !r.onRow {
		return io.EOF
	}
	return err
}

// borrowValue returns blobs in SQLite's memory, valid until the next step, as [driver.Rows] allows.
func (r *rows) borrowValue(column int) driver.Value {
	switch r.stmt.ColumnType(column) {
	case sqlite3.INTEGER:
		return r.stmt.ColumnInt64(column)
	case sqlite3.FLOAT:
		return r.stmt.ColumnFloat(column)
	case sqlite3.TEXT:
		return r.stmt.ColumnText(column)
	case sqlite3.BLOB:
		return r.stmt.ColumnRawBlob(column)
	default:
		return nil
	}
}

func (r *rows) Close() error { return r.conn.call(r.interrupt, r.stmt.Close) }
