package grpcstream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/internal/fate"
)

// A channel is a connection that closes itself when its server goes silent.
type channel struct {
	client Client
	conn   *grpc.ClientConn
	life   context.Context
	end    context.CancelCauseFunc
	closed chan struct{}
	err    error // of closing
}

func openChannel(target string, config NodeConfig) (*channel, error) {
	conn, err := grpc.NewClient(target, config.DialOptions...)
	if err != nil {
		return nil, fmt.Errorf("grpcstream: %s: %w", target, err)
	}
	ch := &channel{
		client: Client{Conn: conn, Token: config.Token, MaxTableBytes: config.MaxTableBytes, Pinot: config.Pinot, PinotFinalResults: config.PinotFinalResults},
		conn:   conn, closed: make(chan struct{}),
	}
	ch.life, ch.end = context.WithCancelCause(context.Background())
	go ch.watch(config.PingInterval)
	return ch, nil
}

func (ch *channel) watch(interval time.Duration) {
	defer close(ch.closed)
	for !ch.ended() {
		select {
		case <-ch.life.Done():
		case <-time.After(interval):
			if ch.conn.GetState() == connectivity.Ready && ch.isSilent(interval) {
				ch.end(fate.Disconnected(fmt.Errorf("grpcstream: %s did not answer a ping within %v", ch.conn.Target(), interval)))
			}
		}
	}
	ch.err = ch.conn.Close()
}

// isSilent reports whether the server fails to answer a health check in time. It uses a
// call because servers hang up on frequent HTTP/2 pings. A call that timed out before it
// was sent, waiting for a free stream, does not count.
func (ch *channel) isSilent(patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ch.life, patience)
	defer cancel()
	ctx, d := watchDeparture(ctx)
	err := ch.conn.Invoke(ctx, "/grpc.health.v1.Health/Check", new(emptypb.Empty), new(emptypb.Empty))
	return status.Code(err) == codes.DeadlineExceeded && ctx.Err() != nil && d.left.Load()
}

func (ch *channel) ended() bool { return ch.life.Err() != nil }

func (ch *channel) close() error {
	ch.end(failover.ErrClosed)
	<-ch.closed
	return ch.err
}

// explain adds what the channel knows to a call's error.
func (ch *channel) explain(ctx context.Context, d *departure, err error) error {
	if d.leftEarlier.Load() {
		err = fate.MayHaveRun(err) // a server knows only of the attempt that it saw
	}
	if _, ok := errors.AsType[*statusError](err); !ok {
		return err
	}
	if ch.ended() && ctx.Err() == nil {
		err = context.Cause(ch.life) // gRPC reports it as a cancelled call
	}
	if !d.left.Load() {
		return fate.NeverRan(err)
	}
	return err
}
