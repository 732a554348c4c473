//go:build clients

package clients

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openGo(t *testing.T, name string) *sql.DB {
	db, err := sql.Open("flightsql", name)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func askGo(t *testing.T, db *sql.DB, query string, args ...any) (got result) {
	rows, err := db.QueryContext(t.Context(), query, args...)
	if err != nil {
		return result{Error: err.Error()}
	}
	defer rows.Close()
	got.Columns, err = rows.Columns()
	require.NoError(t, err)
	cells := make([]any, len(got.Columns))
	for i := range cells {
		cells[i] = new(any)
	}
	for rows.Next() {
		require.NoError(t, rows.Scan(cells...))
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = spell(*cell.(*any))
		}
		got.Rows = append(got.Rows, row)
	}
	if err := rows.Err(); err != nil {
		got.Error = err.Error()
	}
	return got
}

// A late failure has no test here, since this driver loses the error unless its reader is behind.
func TestGoDriver(t *testing.T) {
	t.Parallel()
	s := serve(t, "--db", projDB)
	db := openGo(t, "flightsql://"+s.flight)

	t.Run("every table", func(t *testing.T) {
		tables := projTables(t)
		for _, options := range []string{"", "?tablewire-compression=zstd", "?tablewire-compression=lz4"} {
			db := openGo(t, "flightsql://"+s.flight+options)
			checkEveryTable(t, tables, func(query string) result { return askGo(t, db, query) })
		}
	})
	t.Run("an empty result", func(t *testing.T) {
		assert.Equal(t, result{Columns: []string{"key", "value"}}, askGo(t, db, "SELECT * FROM metadata WHERE 0"))
	})
	t.Run("an untyped null", func(t *testing.T) {
		assert.Equal(t, [][]string{{"null"}}, askGo(t, db, "SELECT NULL").Rows)
	})
	t.Run("parameters", func(t *testing.T) {
		got := askGo(t, db, "SELECT ?, ?, ?, ?", -7, 0.1, "Zoë", true) // it cannot send bytes or nil
		assert.Equal(t, [][]string{{"long -7", spell(0.1), "text Zoë", "long 1"}}, got.Rows, got.Error)
		got = askGo(t, db, "SELECT :b, :a", sql.Named("a", 1), sql.Named("b", 2))
		assert.Equal(t, [][]string{{"long 2", "long 1"}}, got.Rows, got.Error)
	})
	t.Run("refusals", func(t *testing.T) {
		assert.Contains(t, askGo(t, db, "SELECT * FROM absent WHERE ?", 1).Error, "no such table: absent")
		assert.Contains(t, askGo(t, db, "SELECT * FROM absent").Error, "no such table: absent")
		_, err := db.ExecContext(t.Context(), "DELETE FROM metadata")
		assert.ErrorContains(t, err, "read")
		_, err = db.BeginTx(t.Context(), nil)
		assert.ErrorContains(t, err, "no transactions")
	})
	t.Run("a cancellation", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rows, err := db.QueryContext(ctx, endless)
		require.NoError(t, err)
		defer rows.Close()
		require.True(t, rows.Next())
		s.await(t, "/status", "endless", true)
		cancel()
		s.await(t, "/status", "endless", false)
	})
	t.Run("TLS and tokens", func(t *testing.T) {
		guarded, trusted := serveGuarded(t), x509.NewCertPool()
		certificate, err := os.ReadFile(guarded.certificate)
		require.NoError(t, err)
		require.True(t, trusted.AppendCertsFromPEM(certificate))
		require.NoError(t, driver.RegisterTLSConfig("test", &tls.Config{RootCAs: trusted}))
		defer func() { assert.NoError(t, driver.UnregisterTLSConfig("test")) }()
		ask := func(user, options string) result {
			return askGo(t, openGo(t, "flightsql://"+user+guarded.flight+"?tls=test"+options), "SELECT 7")
		}
		for _, got := range []result{ask("", "&token="+token), ask("anyone:"+token+"@", "")} {
			assert.Equal(t, [][]string{{"long 7"}}, got.Rows, got.Error)
		}
		for _, got := range []result{ask("", ""), ask("", "&token=wrong"), ask("anyone:wrong@", "")} {
			assert.Contains(t, got.Error, "Unauthenticated")
		}
	})
}
