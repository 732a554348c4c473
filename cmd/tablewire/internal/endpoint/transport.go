// Package endpoint gives the library's servers and clients one shape, so that
// the commands need not know which transport they use.
package endpoint

import (
	"net"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A Transport is one way to reach a scheduler.
type Transport struct {
	// Name is its URL scheme, and its flag of the serve command.
	Name string
	// Title is its name in a sentence.
	Title string

	newServer func(sched.Scheduler, Config) (server, error)
	newClient func(address string) (*Client, error)
}

type server struct {
	serve func(net.Listener) error
	stop  func()
}

// Transports returns every transport.
func Transports() []Transport {
	return []Transport{
		{"tcp", "TCP", newTCPServer, newTCPClient},
		{"grpc", "gRPC", newGRPCServer, newGRPCClient},
	}
}

func newTCPServer(scheduler sched.Scheduler, config Config) (server, error) {
	s := &transport.Server{Scheduler: scheduler, Limits: transport.Limits{WriteTimeout: config.WriteTimeout}, Logger: config.Logger}
	return server{serve: s.Serve, stop: func() { _ = s.Close() }}, nil
}

func newTCPClient(address string) (*Client, error) {
	c := &transport.Client{Address: address, MaxResponseBytes: maxResponseBytes}
	return &Client{querier: c, conn: c}, nil
}

func newGRPCServer(scheduler sched.Scheduler, config Config) (server, error) {
	s := grpc.NewServer(grpcstream.ServerOption(), grpc.WaitForHandlers(true))
	service := &grpcstream.Service{Scheduler: scheduler, WriteTimeout: config.WriteTimeout, Logger: config.Logger}
	serve := func(listener net.Listener) error { return s.Serve(service.Listener(listener)) }
	return server{serve: serve, stop: s.Stop}, service.Register(s)
}

func newGRPCClient(address string) (*Client, error) {
	// Passthrough dials the address as the TCP client does. The default resolver
	// would take a host named "unix" for a scheme, and look for a service config.
	conn, err := grpc.NewClient("passthrough:///"+url.PathEscape(address),
		append(grpcstream.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		return nil, err
	}
	return &Client{querier: &grpcstream.Client{Conn: conn, MaxResponseBytes: maxResponseBytes}, conn: conn}, nil
}
