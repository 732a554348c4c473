package sqlitedb

import (
	"context"
	"database/sql"
	"strings"
)

// minReplayBytes is how much of a result is surveyed for its types, however little data it reads.
const minReplayBytes = 4 << 20

// replayBytes returns how much of the result to survey for its types, or 0 for
// all of it. The query must be the last that session compiled.
func replayBytes(ctx context.Context, session *sql.Conn, query string, args []any) (int64, error) {
	var readsTable bool
	err := session.Raw(func(driverConn any) error {
		readsTable = driverConn.(*conn).readsTable
		return nil
	})
	if err != nil || !readsTable {
		return minReplayBytes, err
	}
	// The file's size does not bound a table's: it stores neither virtual
	// columns nor the defaults of columns that were added later.
	if readsOneTableOnce(ctx, session, query, args) {
		return 0, nil
	}
	var size int64
	err = session.QueryRowContext(ctx, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size)
	return max(2*size, minReplayBytes), err // twice, because UTF-16 text can grow
}

// readsOneTableOnce reports whether query's plan is one pass over a stored
// table, perhaps sorted, so that its result surely ends. In doubt it says no.
func readsOneTableOnce(ctx context.Context, session *sql.Conn, query string, args []any) bool {
	plan, err := session.QueryContext(ctx, "EXPLAIN QUERY PLAN "+query, args...)
	if err != nil {
		return false
	}
	defer plan.Close()
	steps, stored := 0, false
	for plan.Next() {
		var id, parent, unused int64
		var step string
		if plan.Scan(&id, &parent, &unused, &step) != nil {
			return false
		}
		if !strings.HasPrefix(step, "USE TEMP B-TREE") {
			steps++
			stored = (strings.HasPrefix(step, "SCAN ") || strings.HasPrefix(step, "SEARCH ")) && !strings.Contains(step, "VIRTUAL TABLE")
		}
	}
	return plan.Err() == nil && steps == 1 && stored
}
