package main

import (
	"net"
	"runtime/debug"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/grpcstream"
)

// serve runs a server on a loopback port until the comparison ends, and returns
// its address. If the server fails, its clients report that.
func (f *fixture) serve(serve func(net.Listener) error) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer listener.Close()
		_ = serve(listener)
	}()
	f.cleanUp(func() {
		_ = listener.Close()
		<-done
	})
	return listener.Addr().String(), nil
}

// connectTCP starts a server and returns a connection to it.
func (f *fixture) connectTCP(serve func(net.Listener) error) (net.Conn, error) {
	address, err := f.serve(serve)
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	f.cleanUp(func() { _ = conn.Close() })
	return conn, nil
}

// stockServerTuning gives a rival our own write buffer. Its fixed windows
// also stop the pings with which gRPC would estimate their size.
func stockServerTuning() []grpc.ServerOption {
	return append(grpcstream.ServerTuning(), grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(16<<20))
}

// A grpcServer is ours or a rival's.
type grpcServer interface {
	Serve(net.Listener) error
	GracefulStop()
}

// connectGRPC starts server and returns a connection to it.
func (f *fixture) connectGRPC(server grpcServer) (*grpc.ClientConn, error) {
	// Stock gRPC allocates every message, so a tuned server collects less often. This holds for both sides.
	usual := debug.SetGCPercent(400)
	f.cleanUp(func() { debug.SetGCPercent(usual) })
	address, err := f.serve(server.Serve)
	if err != nil {
		return nil, err
	}
	f.cleanUp(server.GracefulStop)
	conn, err := node.DialGRPC(address)
	if err != nil {
		return nil, err
	}
	f.cleanUp(func() { _ = conn.Close() })
	return conn, nil
}
