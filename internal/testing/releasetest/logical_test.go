//go:build integration && unix

package releasetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// requirePlain checks the JSON form of what tabletest.WriteLogical wrote the given number of times.
func requirePlain(t *testing.T, document string, times int) {
	var got struct {
		Schema []map[string]string
		Rows   [][]any
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&got))
	require.Len(t, got.Rows, 3*times)
	for i, c := range tabletest.LogicalColumns() {
		assert.Equal(t, map[string]string{"name": c.Name, "type": c.Type.String()}, got.Schema[i])
		want := []string{c.Plain[0], c.Plain[1], "<nil>"}
		if c.NotNull {
			want[2] = c.Plain[1]
		}
		cells := make([]string, len(got.Rows))
		for row := range cells {
			cells[row] = fmt.Sprint(got.Rows[row][i])
		}
		require.Equal(t, slices.Repeat(want, times), cells, c.Name)
	}
}

// serveLogical returns the URLs of this process's own servers.
func serveLogical(t *testing.T, times int) (urls []string) {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return tabletest.WriteLogical(res.Rows(tabletest.LogicalSchema()), times)
	}), sched.Config{BlockBytes: 32 << 10})
	require.NoError(t, err)
	tcp, rpc := &transport.Server{Scheduler: runner}, grpc.NewServer(grpcstream.ServerOption())
	require.NoError(t, grpcstream.Register(rpc, runner))
	t.Cleanup(func() {
		rpc.Stop()
		assert.NoError(t, tcp.Close())
	})
	for scheme, serve := range map[string]func(net.Listener) error{"tcp": tcp.Serve, "grpc": rpc.Serve} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() { _ = serve(listener) }()
		urls = append(urls, scheme+"://"+listener.Addr().String())
	}
	return urls
}

func TestEachReleaseReadsLogicalTypesAsPlainValues(t *testing.T) {
	for _, release := range releases {
		theirs := build(t, checkOut(t, release))
		for times := range 2 {
			b := datatable.NewBuilder(t.Context(), tabletest.LogicalSchema(), datatable.Options{})
			require.NoError(t, tabletest.WriteLogical(b, times))
			table, err := b.Finish()
			require.NoError(t, err)
			inspect := exec.CommandContext(t.Context(), theirs, "inspect", "-", "--format", "json")
			inspect.Stdin = bytes.NewReader(table.Bytes())
			table.Release()
			document, err := inspect.CombinedOutput()
			require.NoError(t, err, "%s", document)
			requirePlain(t, string(document), times)
		}

		const times = 300 // several blocks
		for _, url := range serveLogical(t, times) {
			for _, form := range []string{"--no-stream", "--no-stream=false"} {
				document, stderr, err := query(t, theirs, url, "logical", form, "--format", "json")
				require.NoError(t, err, stderr)
				requirePlain(t, document, times)
			}
		}
	}
}
