package flightserver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	quiet      = slog.New(slog.DiscardHandler)
	echoSchema = datatable.Schema{{Name: "said", Type: datatable.TypeString}}
)

// echo answers with a row for the query, and one for each parameter.
func echo(_ context.Context, req *sched.Request, res *sched.Result) error {
	b := res.Rows(echoSchema)
	if req.Query == "nothing" {
		return nil
	}
	b.String(req.Query)
	err := b.EndRow()
	for _, p := range req.Params {
		b.String(fmt.Sprintf("%s=%v %v", p.Name, p.Value.Kind(), p.Value))
		err = b.EndRow()
	}
	return err
}

// serve returns a client of service, and its address.
func serve(t *testing.T, service *flightserver.Service, handler sched.HandlerFunc, options ...grpc.ServerOption) (*flightsql.Client, string) {
	return serveWith(t, service, sched.Config{}, handler, options...)
}

func serveWith(t *testing.T, service *flightserver.Service, config sched.Config, handler sched.HandlerFunc, options ...grpc.ServerOption) (*flightsql.Client, string) {
	databuffertest.CheckLeaks(t)
	config.AcceptParams, config.Logger = true, quiet
	runner, err := sched.New(handler, config)
	require.NoError(t, err)
	service.Scheduler, service.Logger = runner, quiet
	server := grpc.NewServer(append(options, grpcstream.ServerOption(), grpcstream.WritevOption(), grpc.WaitForHandlers(true))...)
	require.NoError(t, service.Register(server))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(service.Listener(listener)) }()
	t.Cleanup(server.Stop)
	client, err := flightsql.NewClient(listener.Addr().String(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client, listener.Addr().String()
}

// fetch returns each row of a ticket's result, with "|" between its cells.
func fetch(ctx context.Context, client *flightsql.Client, ticket []byte) (rows []string, _ error) {
	reader, err := client.DoGet(ctx, &flight.Ticket{Ticket: ticket})
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, column.ValueStr(row))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows, reader.Err()
}

// follower returns what fetches the rows that a FlightInfo points to.
func follower(t *testing.T, client *flightsql.Client) func(*flight.FlightInfo, error) []string {
	return func(info *flight.FlightInfo, err error) []string {
		t.Helper()
		require.NoError(t, err)
		require.Len(t, info.GetEndpoint(), 1)
		rows, err := fetch(t.Context(), client, info.GetEndpoint()[0].GetTicket().GetTicket())
		require.NoError(t, err)
		return rows
	}
}

func assertStatus(t *testing.T, err error, code codes.Code, message string) {
	t.Helper()
	var failure interface{ GRPCStatus() *status.Status }
	require.True(t, errors.As(err, &failure), "not a status: %v", err)
	assert.Equal(t, code, failure.GRPCStatus().Code(), err)
	assert.Contains(t, failure.GRPCStatus().Message(), message)
	assert.NotContains(t, failure.GRPCStatus().Message(), "rpc error")
}
