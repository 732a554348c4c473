package node

import (
	"net"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/grpcstream"
)

// A Service is one of our own for a gRPC server.
type Service interface {
	Register(grpc.ServiceRegistrar) error
	Listener(net.Listener) net.Listener
}

// A GRPCServer is set up as the manual says.
type GRPCServer struct {
	*grpc.Server
	service Service
}

// NewGRPCServer returns a server of service alone.
func NewGRPCServer(service Service) (GRPCServer, error) {
	server := grpc.NewServer(grpcstream.ServerOption(), grpcstream.WritevOption())
	return GRPCServer{server, service}, service.Register(server)
}

// Serve serves the service's own listener.
func (s GRPCServer) Serve(listener net.Listener) error {
	return s.Server.Serve(s.service.Listener(listener))
}
