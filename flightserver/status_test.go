package flightserver_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/sched"
)

// An okError is a failure whose status says that all is well.
type okError struct{ error }

func (okError) GRPCStatus() *status.Status { return status.New(codes.OK, "") }

func TestFailuresAreStatusesWithTheirReason(t *testing.T) {
	next := make(chan error, 1)
	client, _ := serve(t, new(flightserver.Service), func(context.Context, *sched.Request, *sched.Result) error { return <-next })
	for _, tc := range []struct {
		err     error
		code    codes.Code
		message string
	}{
		{sched.ErrOverloaded, codes.Unavailable, "overloaded: "},
		{sched.ErrClosed, codes.Unavailable, "closed: "},
		{sched.ErrResourceLimit, codes.Unavailable, "resource_limit: "},
		{databuffer.ErrOverBudget, codes.Unavailable, "over_budget: "},
		{sched.ErrRejected, codes.FailedPrecondition, "rejected: "},
		{datatable.ErrTooLarge, codes.FailedPrecondition, "too_large: "},
		{sched.ErrDenied, codes.PermissionDenied, "denied: "},
		{sched.ErrBadRequest, codes.InvalidArgument, "bad_request: "},
		{context.DeadlineExceeded, codes.DeadlineExceeded, "deadline: "},
		{datatable.Exception{Code: datatable.CodeTableMissing, Message: "no t"}, codes.NotFound, "no t"},
		{io.EOF, codes.Unknown, "failed: EOF"},
		{status.Error(codes.Aborted, "its own"), codes.Aborted, "its own"},
		{okError{errors.New("not well")}, codes.Unknown, "not well"},
	} {
		next <- tc.err
		_, err := fetch(t.Context(), client, []byte("q"))
		assertStatus(t, err, tc.code, tc.message)
	}
}

func packed(t *testing.T, command proto.Message) []byte {
	wrapped, err := anypb.New(command)
	require.NoError(t, err)
	data, err := proto.Marshal(wrapped)
	require.NoError(t, err)
	return data
}

func TestMalformedCallsAreRefused(t *testing.T) {
	client, _ := serve(t, new(flightserver.Service), echo)
	unknown, err := proto.Marshal(&anypb.Any{TypeUrl: "type.googleapis.com/arrow.flight.protocol.sql.Nothing"})
	require.NoError(t, err)
	for message, ticket := range map[string][]byte{
		"not UTF-8":                    {0xFF},
		"malformed Flight SQL command": unknown,
		"handle is malformed":          packed(t, &pb.TicketStatementQuery{StatementHandle: []byte{0xFF}}),
	} {
		_, err := fetch(t.Context(), client, ticket)
		assertStatus(t, err, codes.InvalidArgument, message)
		_, err = client.Client.GetFlightInfo(t.Context(), &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: ticket})
		assertStatus(t, err, codes.InvalidArgument, message)
	}
	_, err = client.Client.GetFlightInfo(t.Context(), &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"t"}})
	assertStatus(t, err, codes.InvalidArgument, "not a path")
	_, err = fetch(metadata.AppendToOutgoingContext(t.Context(), "tablewire-compression", "brotli"), client, []byte("q"))
	assertStatus(t, err, codes.InvalidArgument, "not zstd or lz4")

	statement, err := client.Prepare(t.Context(), "q")
	require.NoError(t, err)
	first := &flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{Cmd: packed(t, &pb.CommandPreparedStatementQuery{PreparedStatementHandle: statement.Handle()})}}
	flood := []*flight.FlightData{first}
	for range 300 {
		flood = append(flood, new(flight.FlightData))
	}
	for message, messages := range map[string][]*flight.FlightData{
		"bad_request":              nil,
		"parameters are malformed": {first, {DataHeader: []byte("not a flatbuffer")}},
		"more than 256 messages":   flood,
	} {
		stream, err := client.Client.DoPut(t.Context())
		require.NoError(t, err)
		for _, data := range messages {
			_ = stream.Send(data) // the refusal may come first
		}
		require.NoError(t, stream.CloseSend())
		_, err = stream.Recv()
		assertStatus(t, err, codes.InvalidArgument, message)
	}
}

func withPassword() *flightserver.Service {
	return &flightserver.Service{Catalog: tables, Intake: sched.Intake{Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
		if token != "se:cret" {
			return sched.Identity{}, errors.New("wrong token")
		}
		return sched.Identity{}, nil
	}}}
}

func TestHandshakeTradesAPasswordForABearerToken(t *testing.T) {
	client, _ := serve(t, withPassword(), echo)
	signed, err := client.Client.AuthenticateBasicToken(t.Context(), "me", "se:cret")
	require.NoError(t, err)
	sent, _ := metadata.FromOutgoingContext(signed)
	assert.Contains(t, sent.Get("authorization"), "Bearer se:cret")
	_, err = client.Client.AuthenticateBasicToken(t.Context(), "me", "guess")
	assertStatus(t, err, codes.Unauthenticated, "wrong token")

	pair := []byte("me:se:cret")
	for _, credentials := range []string{"Bearer se:cret", "Basic " + base64.StdEncoding.EncodeToString(pair), "basic " + base64.RawStdEncoding.EncodeToString(pair)} {
		rows, err := fetch(metadata.AppendToOutgoingContext(t.Context(), "authorization", credentials), client, []byte("q"))
		require.NoError(t, err, credentials)
		assert.Equal(t, []string{"q"}, rows)
	}
}

func TestTicketsAndHandlesGrantNothing(t *testing.T) {
	service := withPassword()
	client, _ := serve(t, service, echo)
	signed := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer se:cret")
	query, err := client.Execute(signed, "q")
	require.NoError(t, err)
	listing, err := client.GetTables(signed, &flightsql.GetTablesOpts{})
	require.NoError(t, err)
	statement, err := client.Prepare(signed, "q")
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%s %s", query.GetEndpoint()[0].GetTicket().GetTicket(), statement.Handle()), "se:cret")

	allRefused := func(ctx context.Context, code codes.Code, message string) {
		for _, info := range []*flight.FlightInfo{query, listing} {
			_, err := fetch(ctx, client, info.GetEndpoint()[0].GetTicket().GetTicket())
			assertStatus(t, err, code, message)
		}
		_, err = statement.Execute(ctx)
		assertStatus(t, err, code, message)
		_, err = client.Prepare(ctx, "q")
		assertStatus(t, err, code, message)
	}
	allRefused(t.Context(), codes.Unauthenticated, "wrong token")
	service.Drain()
	allRefused(signed, codes.Unavailable, "closed")
}
