package cli_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

func TestQueryingPinot(t *testing.T) {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		res.SetMetadata("table", strings.ReplaceAll(fmt.Sprint(req.Query, req.Segments), `"`, ""))
		return nil
	}), sched.Config{})
	require.NoError(t, err)
	server := grpc.NewServer(grpcstream.ServerOption())
	require.NoError(t, grpcstream.Register(server, runner))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	address := listener.Addr().String()
	eachWay(t, []string{"grpc://" + address}, func(t *testing.T, query func(...string) outcome) {
		assert.Contains(t, query("Q", "--format", "json", "--pinot", "--pinot-final-results", "--segments", "a, b", "--segments", "c,a").succeeds(),
			"SET serverReturnFinalResult='true'; Q[a b c]")
		query("Q", "--pinot").fails(1, "names no segments")
		query("Q", "--pinot-final-results").fails(2, "needs --pinot")
		query("Q", "--segments", "a,").fails(2, "separated by commas")
	})
	run(t, "query", "tcp://"+address, "Q", "--pinot").fails(2, "gRPC port")
}

func TestBadPinotFlagsStopTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Exec(`CREATE TABLE orders(id)`))
	require.NoError(t, db.Close())
	start := func(args ...string) outcome {
		return run(t, append([]string{"serve", "--db", path, "--pinot", "127.0.0.1:0"}, args...)...)
	}
	schema := configFile(t, `{"schemaName": "orders", "metricFieldSpecs": [{"name": "total", "dataType": "INT"}]}`)
	start("--pinot-schema", schema).fails(1, schema+`: the table "orders" lacks the column "total"`)
	start("--pinot-schema", schema, "--pinot-segment-column", "part").fails(1, `lacks the segment column "part"`)
	start("--pinot-schema", schema+".missing").fails(1, "--pinot-schema: open")
	start("--pinot-segment-column", "").fails(2, "a column's name")
	run(t, "serve", "--synthetic", "--pinot-schema", schema).fails(2, "need --db")
}
