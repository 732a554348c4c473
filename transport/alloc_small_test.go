//go:build !race

package transport_test

import (
	"context"
	"net"
	"sync"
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
	request := func() {
		table, err := client.Query(ctx, &sched.Request{Query: "numeric"})
		if !assert.NoError(t, err) {
			return
		}
		defer table.Release()
		expectLast(t, table, 0, data.Quantity)
		expectLast(t, table, 1, data.ID)
		expectLast(t, table, 2, data.Price)
		expectLast(t, table, 3, data.Account)
		expectLast(t, table, 4, data.Discount)
		expectLast(t, table, 5, data.Score)
	}
	// With many callers, most requests wait at the gate, which has costs of its own.
	for _, callers := range []int{1, 64} {
		const each = 200
		allocations := testing.AllocsPerRun(1, func() {
			var calling sync.WaitGroup
			for range callers {
				calling.Go(func() {
					for range each {
						request()
					}
				})
			}
			calling.Wait()
		}) / float64(callers*each)
		t.Logf("%.1f allocations with %d callers", allocations, callers)
		assert.LessOrEqual(t, allocations, 35.0)
	}
}

func expectLast[T int32 | int64 | float32 | float64](t *testing.T, table *datatable.Table, column int, want []T) {
	reader, err := datatable.Read[T](table, column)
	if last := len(want) - 1; assert.NoError(t, err) && reader.At(last) != want[last] { // an assertion would allocate
		t.Errorf("column %d ends with %v, want %v", column, reader.At(last), want[last])
	}
}
