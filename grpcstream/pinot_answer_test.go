package grpcstream_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

// likePinot acts on a query's last word, which may be a number of rows.
func likePinot(_ context.Context, req *sched.Request, res *sched.Result) error {
	word := req.Query[strings.LastIndex(req.Query, " ")+1:]
	rows, _ := strconv.Atoi(word)
	switch word {
	case "fail":
		return datatable.Exception{Code: datatable.CodeTableMissing, Message: strings.Repeat("a stack trace\n", 100)}
	case "count":
		rows = 1
		res.SetMetadata("numSegmentsQueried", strconv.Itoa(len(req.Segments)))
	}
	res.SetMetadata("table", req.Query+" "+strings.Join(req.Segments, ","))
	return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}}).AppendColumns(datatable.Values(make([]int64, rows)))
}

// pinotNode returns a client of a server that ignores size limits, as Pinot's does.
func pinotNode(t *testing.T, config grpcstream.NodeConfig) failover.Node {
	databuffertest.CheckLeaks(t)
	runner, err := sched.New(sched.HandlerFunc(likePinot), sched.Config{BlockBytes: 16 << 10})
	require.NoError(t, err)
	server := grpc.NewServer(grpcstream.ServerOption(), grpc.WaitForHandlers(true))
	intake := sched.Intake{Check: func(_ context.Context, _ sched.Peer, req *sched.Request) error {
		req.MaxResponseBytes = 0
		return nil
	}}
	require.NoError(t, (&grpcstream.Service{Scheduler: runner, Intake: intake}).Register(server))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	config.DialOptions = []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
	nodes, err := grpcstream.Nodes([]string{listener.Addr().String()}, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, nodes[0].Close()) })
	return nodes[0]
}

// An answer is the size of a response's tables that have rows, and what the server was asked.
type answer struct {
	bytes int64
	asked string
}

func (a *answer) add(table *datatable.Table) {
	if table.Rows() > 0 {
		a.bytes += int64(table.Size())
	}
	a.asked = table.Notes().Metadata["table"]
}

func wholeAndStreamed(t *testing.T, config grpcstream.NodeConfig, test func(*testing.T, func(sched.Request) (answer, error))) {
	t.Run("whole", func(t *testing.T) {
		node := pinotNode(t, config)
		test(t, func(req sched.Request) (got answer, _ error) {
			table, err := node.Query(t.Context(), &req)
			if table != nil {
				got.add(table)
				table.Release()
			}
			return got, err
		})
	})
	t.Run("streamed", func(t *testing.T) {
		node := pinotNode(t, config)
		test(t, func(req sched.Request) (got answer, _ error) {
			for table, err := range node.Stream(t.Context(), &req) {
				if err != nil {
					return got, err
				}
				got.add(table)
			}
			return got, nil
		})
	})
}

func TestPinotWithoutSegments(t *testing.T) {
	wholeAndStreamed(t, grpcstream.NodeConfig{Pinot: true}, func(t *testing.T, ask func(sched.Request) (answer, error)) {
		for _, query := range []string{"0", "count"} {
			_, err := ask(sched.Request{Query: query})
			require.ErrorIs(t, err, sched.ErrBadRequest)
			require.ErrorContains(t, err, "names no segments")
			_, err = ask(sched.Request{Query: query, Segments: []string{"a"}})
			require.NoError(t, err)
		}
		_, err := ask(sched.Request{Query: "1"})
		require.NoError(t, err, "a server that needs no segments")
		_, err = ask(sched.Request{Query: "fail"})
		require.ErrorContains(t, err, "a stack trace")
	})
}

func TestPinotSizeLimit(t *testing.T) {
	wholeAndStreamed(t, grpcstream.NodeConfig{Pinot: true}, func(t *testing.T, ask func(sched.Request) (answer, error)) {
		// The limit's digits are part of the answer, so both limits have as many.
		full, err := ask(sched.Request{Query: "10000", MaxResponseBytes: 99_999})
		require.NoError(t, err)
		_, err = ask(sched.Request{Query: "10000", MaxResponseBytes: full.bytes})
		require.NoError(t, err)
		_, err = ask(sched.Request{Query: "10000", MaxResponseBytes: full.bytes - 1})
		var size *datatable.SizeError
		require.ErrorAs(t, err, &size)
		assert.Equal(t, datatable.SizeError{Size: full.bytes, Limit: full.bytes - 1}, *size)

		got, err := ask(sched.Request{Query: "500000", Options: map[string]string{"maxServerResponseSizeBytes": "50000"}})
		require.ErrorIs(t, err, datatable.ErrTooLarge)
		require.ErrorContains(t, err, "50000")
		assert.LessOrEqual(t, got.bytes, int64(50_000))

		_, err = ask(sched.Request{Query: "fail", MaxResponseBytes: 10})
		require.ErrorContains(t, err, "a stack trace")
		_, err = ask(sched.Request{Query: "1", MaxResponseBytes: -1})
		require.ErrorIs(t, err, sched.ErrBadRequest)
		assert.True(t, sched.NeverRan(err))
	})
}

func TestPinotFinalResultsAndRepeatedSegments(t *testing.T) {
	wholeAndStreamed(t, grpcstream.NodeConfig{Pinot: true, PinotFinalResults: true}, func(t *testing.T, ask func(sched.Request) (answer, error)) {
		segments := []string{"b", "a", "b"}
		got, err := ask(sched.Request{Query: "1", Segments: segments})
		require.NoError(t, err)
		assert.Equal(t, `SET "serverReturnFinalResult"='true'; 1 b,a`, got.asked)
		assert.Equal(t, []string{"b", "a", "b"}, segments)
		got, err = ask(sched.Request{Query: "1", Options: map[string]string{"serverReturnFinalResult": "false"}})
		require.NoError(t, err)
		assert.Contains(t, got.asked, "'false'")
	})
	_, err := pinotNode(t, grpcstream.NodeConfig{PinotFinalResults: true}).Query(t.Context(), &sched.Request{Query: "1"})
	assert.ErrorContains(t, err, "PinotFinalResults without Pinot")
}
