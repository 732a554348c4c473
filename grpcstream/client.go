package grpcstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A Client sends requests to a [Service] or to a Pinot server, and keeps gRPC's
// receive buffers as the tables' segments. It is safe for concurrent use.
//
// It calls the method by Pinot's name, so that is what traces and interceptors show:
// org.apache.pinot.common.proto.PinotQueryServer/Submit.
type Client struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Conn is the connection, which the caller closes. See [DialTuning].
	// All priorities share it; [Nodes] gives each its own.
	Conn grpc.ClientConnInterface
	// MaxTableBytes is the largest table accepted: a whole response, or one
	// block of a stream. Zero means 1 GiB.
	//
	// It is all that bounds a message while that arrives, since the context's account is
	// charged only once it is complete.
	MaxTableBytes int
	// Pinot says that the server is Pinot's own, which reads query options only
	// from the SQL. A request's Options, timeout and other keys then also go
	// ahead of its query, as quoted SET statements.
	//
	// The client then also does what that server does not. It enforces
	// MaxResponseBytes, and sends each segment's name once. If a request names no
	// segments and so finds nothing, it fails with [sched.ErrBadRequest].
	Pinot bool
	// PinotFinalResults asks Pinot's server for finished aggregates, such as an
	// average in place of its sum and count. They cannot be combined with another
	// server's, so use it when one server holds every segment. It needs Pinot.
	PinotFinalResults bool
	// Token, if set, goes with every request, for the server's
	// [sched.Intake.Authenticate]. Without TLS it travels as plain text.
	Token string
}

// Query returns the whole response as one table, for the caller to release. Its
// bytes are charged to the account in ctx, if there is one.
//
// An error that the server sent matches the server's own with errors.Is. A
// partial result gives both a table and an error, so release the table whatever
// the error is; releasing nil is harmless.
func (c *Client) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receive, err := c.call(ctx, req, wire.Answer)
	if err != nil {
		return nil, err
	}
	table, last, err := receive()
	if err != nil {
		return nil, err
	}
	if !last {
		table.Release()
		return nil, errors.New("grpcstream: the server streamed a response that was asked for whole")
	}
	return wire.Whole(table)
}

// Stream yields the response block by block. Each table is released when its
// turn of the loop ends; Retain keeps it.
//
// The last table has no rows, and its Notes hold the closing statistics. A
// stream that fails, or is cut short, ends with an error instead. Leaving the
// loop early cancels the request.
func (c *Client) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if receive, err := c.call(ctx, req, wire.Stream); err != nil {
			yield(nil, err)
		} else {
			wire.Drain(receive, yield)
		}
	}
}

// envelopeRoom is more than a response's other fields take.
const envelopeRoom = 1 << 10

func (c *Client) call(ctx context.Context, req *sched.Request, action wire.Action) (wire.Receiver, error) {
	limit := min(cmp.Or(c.MaxTableBytes, wire.DefaultMaxTableBytes), datatable.MaxTableBytes-envelopeRoom)
	encode := func() *pb.ServerRequest { return wire.Encode(ctx, wire.WithToken(req, c.Token), req.ID, action) }
	switch {
	case !c.Pinot && c.PinotFinalResults:
		return nil, fate.NeverRan(fmt.Errorf("%w: the client has PinotFinalResults without Pinot", sched.ErrBadRequest))
	case !c.Pinot:
		return c.send(ctx, encode, limit)
	case len(req.Params) > 0:
		return nil, fate.NeverRan(fmt.Errorf("%w: Pinot's servers take no parameters", sched.ErrBadRequest))
	}
	answer, err := newPinotAnswer(req)
	if err != nil {
		return nil, fate.NeverRan(err)
	}
	receive, err := c.send(ctx, func() *pb.ServerRequest { return forPinot(encode(), c.PinotFinalResults) }, answer.tableLimit(limit))
	if err != nil {
		return nil, err
	}
	return answer.checked(receive), nil
}

// send uses Pinot's method name, which both kinds of server answer to. It
// encodes once it has a connection, so that the timeout is the time then left.
func (c *Client) send(ctx context.Context, encode func() *pb.ServerRequest, limit int) (wire.Receiver, error) {
	stream, err := c.Conn.NewStream(ctx, &grpc.StreamDesc{StreamName: methodName, ServerStreams: true},
		"/"+pinotServiceName+"/"+methodName, CallOption(), grpc.MaxCallRecvMsgSize(limit+envelopeRoom))
	if err != nil {
		return nil, fate.NeverRan(fromStatus(err))
	}
	request := encode()
	switch err := stream.SendMsg(request); {
	case err == nil, errors.Is(err, io.EOF): // on io.EOF the call has ended, and RecvMsg has the reason
	case status.Code(err) == codes.Internal: // it could not be encoded
		return nil, fate.NeverRan(&statusError{err, sched.ErrBadRequest})
	default:
		return nil, fromStatus(err)
	}
	if err := stream.CloseSend(); err != nil {
		return nil, fromStatus(err)
	}
	return func() (*datatable.Table, bool, error) {
		table, last, err := receiveTable(stream, limit)
		if err == nil {
			err = wire.Charge(ctx, table)
		} else if refusedForSize(err, request, limit+envelopeRoom) {
			err = asBadRequest(err)
		}
		if err != nil {
			return nil, false, err
		}
		return table, last, nil
	}, nil
}

// asBadRequest is for a request that gRPC itself refused, before any service saw it.
func asBadRequest(err error) error {
	failure, _ := errors.AsType[*statusError](err)
	return fate.NeverRan(&statusError{failure.status, sched.ErrBadRequest})
}

// refusedForSize tells a request that was too large from a response that was.
// gRPC gives both the same status, and only its text differs.
func refusedForSize(err error, request *pb.ServerRequest, ownLimit int) bool {
	failure, ok := errors.AsType[*statusError](err)
	return ok && errors.Is(failure, datatable.ErrTooLarge) && strings.Contains(failure.Error(), fmt.Sprintf("(%d vs. ", proto.Size(request))) &&
		!strings.Contains(failure.Error(), "trying to send") && !strings.Contains(failure.Error(), fmt.Sprintf(" vs. %d)", ownLimit))
}

func receiveTable(stream grpc.ClientStream, limit int) (table *datatable.Table, last bool, err error) {
	var envelope pb.ServerResponse
	m := Message{Envelope: &envelope, Field: payloadField}
	defer func() { m.Payload.Release() }()
	if err := stream.RecvMsg(&m); err != nil {
		if len(stream.Trailer().Get(neverRanTrailer)) > 0 {
			return nil, false, fate.NeverRan(fromStatus(err))
		}
		return nil, false, fromStatus(err)
	}
	if m.Payload.Len() > limit {
		return nil, false, &datatable.SizeError{Size: int64(m.Payload.Len()), Limit: int64(limit)}
	}
	switch responseType := envelope.GetMetadata()[responseTypeKey]; responseType {
	case dataResponse:
	case wholeResponse, closingResponse:
		// Waiting for the status lets the server see a call that ended well, not a cancelled one.
		switch err := stream.RecvMsg(new(pb.ServerResponse)); {
		case err == nil:
			return nil, false, errors.New("grpcstream: the server sent a message after the last table")
		case !errors.Is(err, io.EOF):
			return nil, false, fromStatus(err)
		}
		last = true
	default:
		return nil, false, fmt.Errorf("grpcstream: unknown responseType %.40q", responseType)
	}
	table, err = datatable.Decode(m.Payload)
	return table, last, err
}
