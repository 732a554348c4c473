//go:build duckdb_arrow

package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/sched/gate"
)

const goldToken, basicToken = "one", "two"

type shop struct {
	client *flightsql.Client
	turns  *gate.Gate
	path   string
}

func start(t *testing.T) shop {
	path := filepath.Join(t.TempDir(), "shop.duckdb")
	writer, err := sql.Open("duckdb", path)
	require.NoError(t, err)
	_, err = writer.Exec("CREATE TABLE orders AS SELECT i AS id, {'city': 'Oslo', 'tags': [i, NULL]} AS detail FROM range(100000) t(i)")
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	db := open(path)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s, served := shop{turns: newGate(1), path: path}, make(chan error, 1)
	go func() {
		served <- serve(listener, db, s.turns, tenants{"gold": goldToken, "basic": basicToken, "unset": ""})
	}()
	s.client, err = flightsql.NewClient(listener.Addr().String(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, s.client.Close())
		assert.NoError(t, listener.Close())
		assert.ErrorIs(t, <-served, net.ErrClosed)
		s.turns.Close()
		assert.NoError(t, s.turns.Wait(context.Background()))
		assert.NoError(t, db.Close())
	})
	return s
}

// ask lends each batch to visit, and returns the schema. Every client claims to be gold.
func (s shop) ask(ctx context.Context, token, query string, visit func(arrow.RecordBatch)) (*arrow.Schema, error) {
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token, "tablewire-group", "gold")
	info, err := s.client.Execute(ctx, query)
	if err != nil {
		return nil, err
	}
	reader, err := s.client.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		visit(reader.RecordBatch())
	}
	return reader.Schema(), reader.Err()
}

func ignore(arrow.RecordBatch) {}

func TestBatchesKeepDuckDBsTypes(t *testing.T) {
	s, rows := start(t), int64(0)
	schema, err := s.ask(t.Context(), goldToken, "FROM orders", func(batch arrow.RecordBatch) {
		for _, id := range batch.Column(0).(*array.Int64).Int64Values() {
			require.Equal(t, rows, id)
			rows++
		}
		assert.JSONEq(t, fmt.Sprintf(`{"city": "Oslo", "tags": [%d, null]}`, rows-1), batch.Column(1).ValueStr(int(batch.NumRows())-1))
	})
	require.NoError(t, err)
	assert.EqualValues(t, 100000, rows)
	assert.Equal(t, arrow.STRUCT, schema.Field(1).Type.ID())

	empty, err := s.ask(t.Context(), goldToken, "FROM orders WHERE id < 0", func(batch arrow.RecordBatch) { assert.Zero(t, batch.NumRows()) })
	require.NoError(t, err)
	assert.Equal(t, schema.String(), empty.String())
}

func TestTheTokenDecidesTheGroup(t *testing.T) {
	s := start(t)
	for _, token := range []string{goldToken, basicToken, basicToken} {
		_, err := s.ask(t.Context(), token, "SELECT 1", ignore)
		require.NoError(t, err)
	}
	for _, token := range []string{"", "wrong"} {
		_, err := s.ask(t.Context(), token, "SELECT 1", ignore)
		assert.Equal(t, codes.Unauthenticated, status.Code(err), err)
	}
	stats, groups := s.turns.Stats(), map[string]string{}
	for _, group := range stats.ByGroup {
		groups[group.Name] = fmt.Sprintf("weight %d, granted %d", group.Weight, group.Granted)
	}
	assert.Equal(t, gate.Fair, stats.Policy)
	assert.Subset(t, groups, map[string]string{"gold": "weight 3, granted 1", "basic": "weight 1, granted 2"})
}

func TestSQLReachesNoFileAndNoHost(t *testing.T) {
	s, dir := start(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "secret.csv"), []byte("a\n1\n"), 0o600))
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("SQL fetched", r.URL) }))
	defer web.Close()
	const disabled, notSelect = "disabled by configuration", "send one SELECT"
	overwrite := "COPY orders TO '" + s.path + "' (FORMAT csv, USE_TMP_FILE false)"
	before, err := os.ReadFile(s.path)
	require.NoError(t, err)
	for query, refusal := range map[string]string{
		"FROM read_csv('" + dir + "/secret.csv')": disabled,
		"FROM glob('" + dir + "/*')":              disabled,
		"FROM read_csv('" + web.URL + "/a.csv')":  disabled,
		"COPY orders TO '" + dir + "/copy.csv'":   disabled,
		"ATTACH '" + dir + "/other.duckdb'":       notSelect,
		"ATTACH ':memory:' AS m (READ_WRITE)":     notSelect,
		"INSTALL httpfs FROM '" + web.URL + "'":   notSelect,
		"SET enable_external_access = true":       notSelect,
		"DELETE FROM orders":                      notSelect,
		overwrite:                                 notSelect,
		"EXPLAIN ANALYZE " + overwrite:            notSelect,
		overwrite + "; SELECT 1":                  "multi-statement",
		"FROM query($$" + overwrite + "$$)":       "single SELECT",
		"WITH c AS (" + overwrite + ") SELECT 1":  disabled,
	} {
		_, err := s.ask(t.Context(), goldToken, query, ignore)
		assert.ErrorContains(t, err, refusal, query)
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
	after, err := os.ReadFile(s.path)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(before, after), "the database's file has changed")
}
