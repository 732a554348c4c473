package grpcstream

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/stats"
)

// A departure records whether a call may have reached a server. The call's error cannot
// tell: gRPC repeats a call that a closing server did not take, and then reports only that
// it could not connect again.
type departure struct {
	left        atomic.Bool
	leftEarlier atomic.Bool // in an attempt that a retry policy followed with another
}

type departureKey struct{}

func watchDeparture(ctx context.Context) (context.Context, *departure) {
	d := new(departure)
	return context.WithValue(ctx, departureKey{}, d), d
}

// departures is the [stats.Handler] that fills them in.
type departures struct{}

func (departures) HandleRPC(ctx context.Context, event stats.RPCStats) {
	d, ok := ctx.Value(departureKey{}).(*departure)
	if !ok {
		return
	}
	switch event := event.(type) {
	case *stats.Begin:
		d.begin(event.IsTransparentRetryAttempt)
	case *stats.OutHeader:
		d.left.Store(true)
	}
}

// begin notes a new attempt. gRPC calls it transparent if the one before was not taken.
func (d *departure) begin(transparent bool) {
	if transparent {
		d.left.Store(d.leftEarlier.Load())
	} else {
		d.leftEarlier.Store(d.left.Load())
	}
}

func (departures) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (departures) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (departures) HandleConn(context.Context, stats.ConnStats)                       {}
