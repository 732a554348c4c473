package grpcstream

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

func TestARefusalDoesNotSpeakForTheAttemptsOfARetryPolicy(t *testing.T) {
	var attempts atomic.Int64
	server := grpc.NewServer(ServerOption(), grpc.StreamInterceptor(
		func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			if attempts.Add(1) == 1 {
				return status.Error(codes.Unavailable, "lost, perhaps after it had run")
			}
			return next(service, stream)
		}))
	defer server.Stop()
	runner, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil }), sched.Config{})
	require.NoError(t, err)
	service := &Service{Scheduler: runner}
	require.NoError(t, service.Register(server))
	service.Drain()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()

	nodes, err := Nodes([]string{"passthrough:///" + listener.Addr().String()}, NodeConfig{DialOptions: []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 2, "initialBackoff": "0.001s",
			"maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`),
	}})
	require.NoError(t, err)
	defer nodes[0].Close()
	for _, retried := range []bool{true, false} {
		_, err = nodes[0].Query(t.Context(), new(sched.Request))
		require.ErrorIs(t, err, sched.ErrClosed)
		assert.Equal(t, !retried, sched.NeverRan(err))
	}
}

func TestAResponseAsLongAsItsRequestIsNotTakenForIt(t *testing.T) {
	request := &pb.ServerRequest{Sql: "SELECT 1"}
	for words, want := range map[string]bool{"grpc: received message": true, "trying to send message": false} {
		err := status.Errorf(codes.ResourceExhausted, "%s larger than max (%d vs. 1)", words, proto.Size(request))
		assert.Equal(t, want, refusedForSize(fromStatus(err), request, 1<<20), words)
	}
}
