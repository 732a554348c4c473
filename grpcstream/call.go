package grpcstream

import (
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A call is one call of Submit, as a [serve.Stream].
type call struct {
	grpc.ServerStream
	service *Service
	conn    *grpcserve.Conn
}

func (s *Service) submit(stream grpc.ServerStream) error {
	grpcserve.SendPlain(stream)
	conn := s.conns.Enter(stream.Context(), &s.core.Roster)
	defer conn.Exit()
	err := s.core.Exchange(conn.Conn, &call{stream, s, conn})
	if sched.NeverRan(err) {
		stream.SetTrailer(metadata.Pairs(neverRanTrailer, "true"))
	}
	return StatusError(err)
}

func (c *call) Receive(req *sched.Request) (serve.Arrival, error) {
	msg := new(pb.ServerRequest)
	if err := c.conn.Receive(&c.service.core, c.ServerStream, msg, func() int { return contentSize(msg) }); err != nil {
		return serve.Arrival{}, err
	}
	action, size, err := c.service.decode(msg, req)
	if err != nil {
		return serve.Arrival{}, grpcserve.BadRequest{Err: serve.BadRequest(err)}
	}
	from := grpcserve.PeerOf(c.Context())
	return serve.Arrival{Peer: from, Size: size + serve.HeaderSize(from.Metadata), Streaming: action == wire.Stream}, nil
}

func (s *Service) decode(msg *pb.ServerRequest, req *sched.Request) (action wire.Action, size int64, err error) {
	defer s.core.Recover(&err, "DecodePayload")
	length := contentSize(msg)
	action, err = wire.Decode(msg, req, s.DecodePayload)
	if err == nil && action == wire.Cancel {
		err = errors.New("over gRPC, a request is cancelled by cancelling its call")
	}
	return action, serve.SizeOf(req, length), err
}

func (c *call) Write(w serve.Write, part serve.Part) (written bool, err error) {
	responseType := [...]string{serve.Whole: wholeResponse, serve.Block: dataResponse, serve.Closing: closingResponse}[part]
	envelope := &pb.ServerResponse{Metadata: map[string]string{responseTypeKey: responseType}}
	return c.conn.Write(c.ServerStream, &Message{Envelope: envelope, Field: payloadField, Payload: w.Payload}, w, c.service.core.Log)
}

func contentSize(msg *pb.ServerRequest) int {
	return serve.TextSize(msg.GetSql(), msg.GetSegments(), msg.GetMetadata()) + len(msg.GetPayload())
}
