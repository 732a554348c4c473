//go:build duckdb_arrow

package main

import (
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
	"github.com/duckdb/duckdb-go/v2"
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
}

func start(t *testing.T) shop {
	path := filepath.Join(t.TempDir(), "shop.duckdb")
	writer, err := sql.Open("duckdb", path)
	require.NoError(t, err)
	_, err = writer.Exec("CREATE TABLE orders AS SELECT i AS id, {'city': 'Oslo', 'tags': [i, NULL]} AS detail FROM range(100000) t(i)")
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	connector, err := duckdb.NewConnector(path+confined, nil)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s, served := shop{turns: newGate(1)}, make(chan error, 1)
	go func() {
		served <- serve(listener, database{connector}, s.turns, tenants{"gold": goldToken, "basic": basicToken, "unset": ""})
	}()
	s.client, err = flightsql.NewClient(listener.Addr().String(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, s.client.Close())
		assert.NoError(t, listener.Close())
		assert.ErrorIs(t, <-served, net.ErrClosed)
		s.turns.Close()
		assert.NoError(t, s.turns.Wait(context.Background()))
		assert.NoError(t, connector.Close())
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
	for query, refusal := range map[string]string{
		"FROM read_csv('" + dir + "/secret.csv')": "disabled by configuration",
		"FROM glob('" + dir + "/*')":              "disabled by configuration",
		"COPY orders TO '" + dir + "/copy.csv'":   "disabled by configuration",
		"ATTACH '" + dir + "/other.duckdb'":       "disabled by configuration",
		"FROM read_csv('" + web.URL + "/a.csv')":  "disabled by configuration",
		"INSTALL httpfs FROM '" + web.URL + "'":   "disabled by configuration",
		"SET enable_external_access = true":       "locked",
		"DELETE FROM orders":                      "read-only",
	} {
		_, err := s.ask(t.Context(), goldToken, query, ignore)
		assert.ErrorContains(t, err, refusal, query)
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}
