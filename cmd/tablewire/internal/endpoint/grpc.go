package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

type grpcServer struct {
	server  *grpc.Server
	service grpcService
	health  *health.Server
}

type grpcService interface {
	Register(grpc.ServiceRegistrar) error
	Listener(net.Listener) net.Listener
	Drain()
}

func newGRPCServer(scheduler sched.Scheduler, c Config) (server, error) {
	return serveGRPC(c, &grpcstream.Service{
		Scheduler: scheduler, DecodePayload: pinot.DecodePayload, Intake: c.Intake,
		WriteTimeout: c.WriteTimeout, RequestBudget: c.RequestBudget, Logger: c.Logger,
	})
}

func newFlightServer(scheduler sched.Scheduler, c Config) (server, error) {
	service := &flightserver.Service{Scheduler: scheduler, Intake: c.Intake, WriteTimeout: c.WriteTimeout, RequestBudget: c.RequestBudget, Logger: c.Logger}
	if c.Catalog != nil {
		service.Catalog, service.Describe = c.Catalog, c.Catalog.Describe
	}
	return serveGRPC(c, service)
}

func serveGRPC(c Config, service grpcService) (server, error) {
	tuning := grpcstream.ServerTuning()
	if c.TLS == nil {
		tuning = []grpc.ServerOption{grpcstream.WritevOption()}
	}
	s := &grpcServer{
		server:  grpc.NewServer(append(tuning, grpcstream.ServerOption(), grpc.Creds(credentialsFor(c.TLS)), grpc.WaitForHandlers(true))...),
		service: service,
		health:  health.NewServer(),
	}
	if err := s.service.Register(s.server); err != nil {
		return nil, err
	}
	for name := range s.server.GetServiceInfo() {
		s.health.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(s.server, s.health)
	reflection.Register(describable{s.server})
	return s, nil
}

// describable hides Pinot's name for the service from reflection. It has no
// descriptor here, and one such service makes `grpcurl describe` fail.
type describable struct{ *grpc.Server }

func (d describable) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := d.Server.GetServiceInfo()
	maps.DeleteFunc(services, func(name string, _ grpc.ServiceInfo) bool {
		_, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
		return err != nil
	})
	return services
}

func (s *grpcServer) Serve(listener net.Listener) error {
	return s.server.Serve(s.service.Listener(listener))
}

func (s *grpcServer) Shutdown(ctx context.Context) error {
	s.health.Shutdown()
	s.service.Drain()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.server.GracefulStop()
	}()
	select {
	case <-stopped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *grpcServer) Close() error {
	s.server.Stop()
	return nil
}

func credentialsFor(secure *tls.Config) credentials.TransportCredentials {
	if secure == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(secure)
}

func newGRPCClient(r *remote, with Credentials, _ bool) error {
	// gRPC flattens a dial error into text, so the dialer keeps it.
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.url.Address)
		failure, _ := errors.AsType[*net.OpError](err)
		r.dialFailure.Store(failure)
		return conn, err
	}
	nodes, err := grpcstream.Nodes([]string{"passthrough:///" + url.PathEscape(r.url.Address)}, grpcstream.NodeConfig{
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial), grpc.WithTransportCredentials(credentialsFor(with.TLS))},
		Token:       with.Token, MaxTableBytes: maxTableBytes,
		Pinot: with.Pinot, PinotFinalResults: with.PinotFinalResults,
	})
	if err == nil {
		r.Node = nodes[0]
	}
	return err
}
