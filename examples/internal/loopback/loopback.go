// Package loopback runs servers for the examples' tests.
package loopback

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// Serve serves handler until the test ends, and returns a client of it.
func Serve(t *testing.T, handler sched.Handler, limits gate.Limits) *transport.Client {
	g, err := gate.New(gate.Config{Limits: limits})
	require.NoError(t, err)
	scheduler, err := sched.New(handler, sched.Config{Gate: g})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, client := &transport.Server{Scheduler: scheduler}, &transport.Client{Address: listener.Addr().String()}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client
}

// Fetch lends each table of a response to visit, unless that is nil, and counts the rows.
func Fetch(t *testing.T, client *transport.Client, req *sched.Request, whole bool, visit func(*datatable.Table)) (rows int, err error) {
	take := func(table *datatable.Table) {
		if table == nil {
			return
		}
		rows += table.Rows()
		if visit != nil {
			visit(table)
		}
	}
	if whole {
		table, err := client.Query(t.Context(), req)
		defer table.Release()
		take(table)
		return rows, err
	}
	for table, failure := range client.Stream(t.Context(), req) {
		take(table)
		err = failure
	}
	return rows, err
}
