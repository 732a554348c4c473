// Package endpoint gives the library's servers and clients one shape, so that
// the commands need not know which transport they use.
package endpoint

import (
	"context"
	"errors"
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
	s := grpc.NewServer(append(grpcstream.ServerOptions(), grpc.WaitForHandlers(true))...)
	service := &grpcstream.Service{Scheduler: scheduler, WriteTimeout: config.WriteTimeout, Logger: config.Logger}
	serve := func(listener net.Listener) error { return s.Serve(service.Listener(listener)) }
	return server{serve: serve, stop: s.Stop}, service.Register(s)
}

func newGRPCClient(address string) (*Client, error) {
	client := new(Client)
	// gRPC flattens a dial error into text, so the dialer keeps it.
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		failure, _ := errors.AsType[*net.OpError](err)
		client.dialFailure.Store(failure)
		return conn, err
	}
	conn, err := grpc.NewClient("passthrough:///"+url.PathEscape(address), append(grpcstream.DialOptions(),
		grpc.WithContextDialer(dial), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		return nil, err
	}
	client.querier, client.conn = &grpcstream.Client{Conn: conn, MaxResponseBytes: maxResponseBytes}, conn
	return client, nil
}
