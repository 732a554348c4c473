package grpcserve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// ErrNotMarshaled means that the server lacks the page codec.
var ErrNotMarshaled = errors.New("grpcstream: a Message was not encoded by the page codec; create the server with grpcstream.ServerOption()")

// errConnectionLost is a cancellation, as it is when gRPC is the first to notice.
var errConnectionLost = fmt.Errorf("%w: the connection was lost", context.Canceled)

// marshalFailure is all that tells gRPC's failure to encode a message from an interceptor's error.
const marshalFailure = "grpc: error while marshaling"

// Write sends m, whose payload is w's, and waits until gRPC has let go of that.
func (c *Conn) Write(stream grpc.ServerStream, m Tracked, w serve.Write, log serve.Log) (written bool, err error) {
	loan := newLoan()
	*m.tracking() = Tracker{loan, w.Progress, c.outflow}
	err = sendMsg(stream, m, w.Payload, log)
	ctx := stream.Context()
	switch {
	case errors.Is(err, sched.ErrInternal):
	case err != nil && !loan.wasOpened() && strings.Contains(err.Error(), marshalFailure):
		log.Logger.Error("tablewire: cannot send a response", "error", errors.Join(ErrNotMarshaled, err))
		return false, errors.Join(ErrNotMarshaled, err)
	case !loan.wasOpened():
		return false, err // an interceptor refused, dropped or replaced the message
	case err == nil:
		select {
		case <-loan.returned:
			if c.outflow.hasFailed() {
				return false, errConnectionLost
			}
			return ctx.Err() == nil, nil // gRPC also frees what it drops, and then the call has ended
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	// If we gave up on a connection that stays open, gRPC really holds the pages, and they must stay charged.
	if !w.StuckForGood() {
		loan.writeOff()
	}
	return false, err
}

// sendMsg releases payload. It runs the user's interceptors off the handler's goroutine, where their
// own recovery would not see a panic.
func sendMsg(stream grpc.ServerStream, m Tracked, payload *databuffer.Buffer, log serve.Log) (err error) {
	defer payload.Release()
	defer log.Recover(&err, "SendMsg")
	return stream.SendMsg(m)
}
