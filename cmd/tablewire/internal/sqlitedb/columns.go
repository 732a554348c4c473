package sqlitedb

import (
	"context"
	"strings"
)

// Columns returns the names that SELECT * gives for a table or view, or none if there is no such table.
func (db *DB) Columns(ctx context.Context, table string) (names []string, err error) {
	if strings.ContainsRune(table, 0) {
		return nil, nil
	}
	// The driver binds no parameters. A hidden of 1 marks the columns of a virtual table that * leaves out.
	rows, err := db.pool.QueryContext(ctx, "SELECT name FROM pragma_table_xinfo('"+strings.ReplaceAll(table, "'", "''")+"') WHERE hidden != 1")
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
