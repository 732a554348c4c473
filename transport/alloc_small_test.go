//go:build !race

package transport_test

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// Both ends are in this process, so both are counted, and so is a reader of each column.
func TestAllocationsOfASmallRequest(t *testing.T) {
	data := workload.NewNumeric(10)
	schema := data.Schema()
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return data.AppendRows(res.Rows(schema))
	}), sched.Config{})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, client := &transport.Server{Scheduler: runner}, &transport.Client{Address: listener.Addr().String()}
	defer server.Close()
	defer client.Close()
	go func() { _ = server.Serve(listener) }()

	ctx := t.Context()
	allocations := testing.AllocsPerRun(2000, func() {
		table, err := client.Query(ctx, &sched.Request{Query: "numeric"})
		require.NoError(t, err)
		defer table.Release()
		expectLast(t, table, 0, data.Quantity)
		expectLast(t, table, 1, data.ID)
		expectLast(t, table, 2, data.Price)
		expectLast(t, table, 3, data.Account)
		expectLast(t, table, 4, data.Discount)
		expectLast(t, table, 5, data.Score)
	})
	t.Log(allocations, "allocations")
	assert.LessOrEqual(t, allocations, 35.0)
}

func expectLast[T int32 | int64 | float32 | float64](t *testing.T, table *datatable.Table, column int, want []T) {
	reader, err := datatable.Read[T](table, column)
	require.NoError(t, err)
	if last := len(want) - 1; reader.At(last) != want[last] { // an assertion would allocate
		t.Errorf("column %d ends with %v, want %v", column, reader.At(last), want[last])
	}
}
