//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

func dial(t *testing.T, port int) *grpc.ClientConn {
	conn, err := grpc.NewClient(fmt.Sprint("127.0.0.1:", port), append(grpcstream.DialTuning(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return conn
}

func TestOurClientQueriesPinotsServer(t *testing.T) {
	databuffertest.CheckLeaks(t)
	conn := dial(t, startJava(t).do(t, order{Verb: "serve"}).Port)
	client := &grpcstream.Client{Conn: conn}

	const rows = 75_000
	const echo = "42 [s0, s1]"
	req := &sched.Request{ID: 42, Segments: []string{"s0", "s1"}, Query: fmt.Sprint("SET enableNullHandling=true; SELECT id, name FROM t_OFFLINE LIMIT ", rows)}

	t.Run("whole", func(t *testing.T) {
		table, err := client.Query(t.Context(), req)
		require.NoError(t, err)
		defer table.Release()
		assert.Greater(t, table.Size(), hundredPages)
		assert.Equal(t, rows, table.Rows())
		assert.Equal(t, echo, table.Notes().Metadata["table"])
		requireCounting(t, table, 0)
	})
	t.Run("streamed", func(t *testing.T) {
		var seen, blocks int
		var closing datatable.Notes
		for table, err := range client.Stream(t.Context(), req) {
			require.NoError(t, err)
			closing = table.Notes()
			if table.Rows() > 0 {
				requireCounting(t, table, seen)
				seen, blocks = seen+table.Rows(), blocks+1
			}
		}
		assert.Equal(t, rows, seen)
		assert.Equal(t, 8, blocks)
		assert.Equal(t, echo, closing.Metadata["table"])
	})
	t.Run("options", func(t *testing.T) {
		options := map[string]string{"enableNullHandling": "true", `a"b`: `'; SET x='y\`, "comment": "-- /* größe", "legacy": "option(k=v"}
		req := &sched.Request{Query: "SELECT id FROM options_OFFLINE WHERE id IN (1) LIMIT 0", Segments: req.Segments, Options: options, Timeout: time.Minute}
		received := func(client *grpcstream.Client) (got map[string]string) {
			table, err := client.Query(t.Context(), req)
			defer table.Release()
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal([]byte(table.Notes().Metadata["table"]), &got))
			return got
		}
		assert.Empty(t, received(client), "Pinot reads no options from the metadata")
		want := maps.Clone(options)
		want["timeoutMs"] = "60000"
		assert.Equal(t, want, received(&grpcstream.Client{Conn: conn, Pinot: true}))
	})
	for sql, want := range map[string]error{"SELECT id FROM busy_OFFLINE": sched.ErrOverloaded, "not SQL": sched.ErrBadRequest} {
		t.Run(sql, func(t *testing.T) {
			req := &sched.Request{Query: sql, Segments: req.Segments}
			table, err := client.Query(t.Context(), req)
			table.Release()
			assert.ErrorIs(t, err, want)
			var last error
			for _, err := range client.Stream(t.Context(), req) {
				last = err
			}
			assert.ErrorIs(t, last, want)
		})
	}
}

// requireCounting checks the rows of CountingServer.java.
func requireCounting(t *testing.T, table *datatable.Table, first int) {
	ids, err := datatable.Read[int64](table, 0)
	require.NoError(t, err)
	names, err := datatable.Read[string](table, 1)
	require.NoError(t, err)
	for row, id := range ids.All() {
		require.Equal(t, int64(first+row), id)
		require.Equal(t, id%7 == 0, names.IsNull(row))
		if !names.IsNull(row) {
			require.Equal(t, fmt.Sprint("größe ", id), names.At(row))
		}
	}
}
