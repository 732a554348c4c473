package sqlitedb

import (
	"context"
	"database/sql"
)

// EachRow runs query, and lends visit each row as SQLite stores it: a value is
// nil, an int64, a float64, a string or a []byte.
func (db *DB) EachRow(ctx context.Context, query string, visit func(row []any) error) error {
	begun := false
	return db.withSession(ctx, func() bool { return !begun }, func(session *sql.Conn) error {
		rows, err := session.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		row, targets := make([]any, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			begun = true
			if err := visit(row); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}
