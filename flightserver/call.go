package flightserver

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A call is one call of any method.
type call struct {
	*Service
	ctx    context.Context
	stream grpc.ServerStream // nil for a unary call
	conn   *grpcserve.Conn
	peer   sched.Peer
	size   int // of the messages so far
}

func (s *Service) serve(ctx context.Context, stream grpc.ServerStream, answer func(*call) error) error {
	c := &call{Service: s, ctx: ctx, stream: stream, conn: s.conns.Enter(ctx, &s.core.Roster), peer: grpcserve.PeerOf(ctx)}
	defer c.conn.Exit()
	err := answer(c)
	if sched.NeverRan(err) {
		_ = grpc.SetTrailer(ctx, metadata.Pairs(wire.NeverRanHeader, "true")) // it fails only if the client has gone
	}
	return statusError(err)
}

func (c *call) receive(msg proto.Message) error {
	if err := c.conn.Receive(&c.core, c.stream, msg, func() int { return proto.Size(msg) }); err != nil {
		return err
	}
	c.size += proto.Size(msg)
	return nil
}

// arrive completes a request that decode has begun, from the call's headers.
func (c *call) arrive(req *sched.Request, decode func(*sched.Request) error) (serve.Arrival, error) {
	err := wire.DecodeHeaders(c.peer.Metadata, req)
	if err == nil {
		err = decode(req)
	}
	if err != nil {
		return serve.Arrival{}, serve.BadRequest(err)
	}
	return serve.Arrival{Peer: c.peer, Size: serve.SizeOf(req, c.size) + serve.HeaderSize(c.peer.Metadata)}, nil
}

// judge calls answer if the intake admits the request.
func (c *call) judge(decode func(*sched.Request) error, answer func(context.Context, *sched.Request) error) error {
	return c.core.Judge(c.ctx, c.conn.Conn, func(req *sched.Request) (serve.Arrival, error) { return c.arrive(req, decode) }, answer)
}

// handshake checks the credentials in the headers, and gives them back as a bearer token.
func (c *call) handshake() error {
	return c.judge(func(*sched.Request) error { return nil }, func(context.Context, *sched.Request) error {
		token := wire.TakeToken(new(sched.Request), c.peer)
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
			token = "none" // clients insist on one, and a header is ASCII
		}
		if err := c.stream.SendHeader(metadata.Pairs(wire.KeyAuthorization, "Bearer "+token)); err != nil {
			return err
		}
		// Some clients send a message and wait for one, and some only end their side.
		switch err := c.receive(new(flight.HandshakeRequest)); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		return c.stream.SendMsg(new(flight.HandshakeResponse))
	})
}
