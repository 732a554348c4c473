package grpcserve

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// A BadRequest could not be read.
type BadRequest struct{ Err error }

func (b BadRequest) Error() string { return b.Err.Error() }
func (b BadRequest) Unwrap() error { return b.Err }

// Receive fills msg within the server's read timeout and request budget. After an error,
// msg may still be being written. size returns the least that msg took on the wire.
func (c *Conn) Receive(server *serve.Server, stream grpc.ServerStream, msg proto.Message, size func() int) error {
	a := &arrival{ended: make(chan error, 2)}
	c.inflow.begin(server, a)
	wireSize := 0
	defer func() { c.inflow.end(a, wireSize) }()
	// Only the end of the call interrupts RecvMsg, so it gets a goroutine.
	go func() {
		var err error
		defer func() { a.ended <- err }()
		defer server.Recover(&err, "RecvMsg")
		err = stream.RecvMsg(msg)
	}()
	timer := time.NewTimer(server.ReadTimeout)
	defer timer.Stop()
	select {
	case err := <-a.ended:
		if err == nil && !compressed(stream.Context()) {
			wireSize = size()
		}
		return err
	case <-timer.C:
		return BadRequest{fmt.Errorf("%w: it was not finished within %v", sched.ErrBadRequest, server.ReadTimeout)}
	}
}

// PeerOf returns who made the call.
func PeerOf(ctx context.Context) (p sched.Peer) {
	p.Metadata, _ = metadata.FromIncomingContext(ctx)
	if remote, ok := peer.FromContext(ctx); ok {
		p.Addr = remote.Addr
		if info, ok := remote.AuthInfo.(credentials.TLSInfo); ok {
			p.TLS = &info.State
		}
	}
	return p
}
