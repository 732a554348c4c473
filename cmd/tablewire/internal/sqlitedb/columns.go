package sqlitedb

import (
	"context"
	"database/sql"
	"strings"
)

// Columns returns the names that SELECT * gives for a table or view, or none if there is no such table.
func (db *DB) Columns(ctx context.Context, table string) (names []string, err error) {
	if strings.ContainsRune(table, 0) {
		return nil, nil
	}
	err = db.withSession(ctx, always, func(session *sql.Conn) (err error) {
		names, err = columnsOf(ctx, session, table)
		return err
	})
	return names, err
}

func columnsOf(ctx context.Context, session *sql.Conn, table string) (names []string, err error) {
	// A hidden of 1 marks the columns of a virtual table that * leaves out.
	rows, err := session.QueryContext(ctx, "SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1", table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}
