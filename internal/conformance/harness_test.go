package conformance

import (
	"context"
	"iter"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// patience bounds waits for what must happen. No test passes by running it out.
const patience = 30 * time.Second

var quiet = slog.New(slog.DiscardHandler)

type client interface {
	Query(context.Context, *sched.Request) (*datatable.Table, error)
	Stream(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]
}

// settings are what a test may ask of a server, on any transport.
type settings struct {
	scheduler sched.Scheduler
	intake    sched.Intake
	limits    transport.Limits
	logger    *slog.Logger
	address   string // to listen on again; empty picks a new one
}

// A server is running until the test ends.
type server struct {
	network, address string
	// dial returns a client with a connection of its own, and what closes it abruptly.
	dial     func(address string, maxResponseBytes int) (client, func())
	shutdown func(context.Context) error
	close    func()
}

func (s *server) connect() client {
	c, _ := s.dial(s.address, 0)
	return c
}

type starter func(*testing.T, settings) *server

var transports = []struct {
	name  string
	start starter
}{
	{"tcp", startTCP},
	{"grpc", startGRPC},
}

// overEach runs test over every transport, and checks that no page or goroutine is left.
func overEach(t *testing.T, test func(t *testing.T, start starter)) {
	for _, tr := range transports {
		t.Run(tr.name, func(t *testing.T) {
			checkLeaks(t)
			test(t, func(t *testing.T, s settings) *server {
				if s.logger == nil {
					s.logger = quiet
				}
				return tr.start(t, s)
			})
		})
	}
}

func checkLeaks(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	databuffertest.CheckLeaks(t)
}

func listen(t *testing.T, address string) net.Listener {
	if address == "" {
		address = "127.0.0.1:0"
	}
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	return listener
}

func startTCP(t *testing.T, s settings) *server {
	return serveSockets(t, s, listen(t, s.address))
}

func serveSockets(t *testing.T, s settings, listener net.Listener) *server {
	srv := &transport.Server{Scheduler: s.scheduler, Intake: s.intake, Limits: s.limits, Logger: s.logger}
	served := make(chan error, 1)
	go func() { served <- srv.Serve(listener) }()
	t.Cleanup(func() {
		assert.NoError(t, srv.Close())
		assert.ErrorIs(t, <-served, transport.ErrServerClosed)
	})
	network := listener.Addr().Network()
	return &server{
		network: network, address: listener.Addr().String(),
		shutdown: srv.Shutdown,
		close:    func() { assert.NoError(t, srv.Close()) },
		dial: func(address string, maxResponseBytes int) (client, func()) {
			c := &transport.Client{Network: network, Address: address, MaxResponseBytes: maxResponseBytes}
			hangUp := func() { assert.NoError(t, c.Close()) }
			t.Cleanup(hangUp)
			return c, hangUp
		},
	}
}

func startGRPC(t *testing.T, s settings) *server {
	listener := listen(t, s.address)
	gs := grpc.NewServer(grpcstream.ServerOption())
	service := &grpcstream.Service{
		Scheduler: s.scheduler, Intake: s.intake, Logger: s.logger,
		MaxInFlight: s.limits.MaxInFlight, WriteTimeout: s.limits.WriteTimeout,
	}
	require.NoError(t, service.Register(gs))
	go func() { _ = gs.Serve(service.Listener(listener)) }()
	t.Cleanup(gs.Stop)
	return &server{
		network: "tcp", address: listener.Addr().String(),
		close: gs.Stop,
		shutdown: func(context.Context) error {
			service.Drain()
			gs.GracefulStop()
			return nil
		},
		dial: func(address string, maxResponseBytes int) (client, func()) {
			conn, err := grpc.NewClient(address, append(grpcstream.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
			require.NoError(t, err)
			hangUp := func() { _ = conn.Close() }
			t.Cleanup(hangUp)
			return &grpcstream.Client{Conn: conn, MaxResponseBytes: maxResponseBytes}, hangUp
		},
	}
}

// await returns the next value from ch, and fails the test if none comes.
func await[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		require.FailNow(t, "timed out")
		panic("unreachable")
	}
}
