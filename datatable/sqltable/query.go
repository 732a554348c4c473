package sqltable

import (
	"context"
	"database/sql"

	"github.com/tablewire/tablewire/datatable"
)

// A Queryer is a [*sql.DB], a [*sql.Conn] or a [*sql.Tx].
type Queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Query runs a query inside [Options.Wait] and copies its rows as [Copy] does.
// If it stops early it cancels the query, whereas merely closing the rows makes
// some drivers, pgx among them, read all the rest.
func Query(ctx context.Context, db Queryer, open func(datatable.Schema) *datatable.Builder, options Options, query string, args ...any) error {
	running, cancel := context.WithCancel(ctx)
	var rows *sql.Rows
	defer func() {
		cancel()
		if rows != nil {
			_ = rows.Close() // the copy has its outcome already
		}
	}()
	if err := options.wait(func() (err error) {
		rows, err = db.QueryContext(running, query, args...)
		return err
	}); err != nil {
		return err
	}
	return copyRows(ctx, rows, open, options, query)
}
