package flightserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// A Service answers Flight and Flight SQL calls. Only Scheduler is required. Fields must not change after Register.
//
// A request's keys come in headers, such as tablewire-priority and tablewire-pool.
// The header tablewire-compression asks for zstd or lz4.
type Service struct {
	// Scheduler answers the queries.
	Scheduler sched.Scheduler
	// Intake says how far to believe what a request claims. It judges every call,
	// so it sees a statement again when that is fetched, and no text for a call that has none.
	Intake sched.Intake

	// Describe, if set, says what a statement would return, without running it. Clients
	// ask when they prepare one. An error fails that call.
	Describe func(ctx context.Context, req *sched.Request) (Description, error)
	// Catalog, if set, lists the tables for clients that browse them.
	Catalog Catalog

	// These limits are as in [grpcstream.Service].
	MaxInFlight, MaxConnections int
	ReadTimeout, WriteTimeout   time.Duration
	RequestBudget               *grpcstream.RequestBudget

	// Logger receives panics and readers that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	core    serve.Server
	conns   grpcserve.Connections
	lookups chan struct{} // bounds the calls of Describe and Catalog, which no gate admits
}

// maxLookups is how many calls of Describe and Catalog run at once.
const maxLookups = 4

// A Description is what is known of a statement before it runs.
type Description struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Columns are the result's, or nil if they are not known. Clients take the types from the result itself.
	Columns datatable.Schema
	// Params are the placeholders, in order. Leave it nil unless all their types are known:
	// JDBC cannot bind values without them, but a wrong one breaks Go's driver.
	Params datatable.Schema
}

// Register serves scheduler on server with the defaults of a [Service].
func Register(server grpc.ServiceRegistrar, scheduler sched.Scheduler) error {
	return (&Service{Scheduler: scheduler}).Register(server)
}

// Register adds the service to server, as arrow.flight.protocol.FlightService.
func (s *Service) Register(server grpc.ServiceRegistrar) error {
	if s.lookups != nil {
		return errors.New("flightserver: the Service is already registered")
	}
	if err := s.core.Configure(serve.Config{Scheduler: s.Scheduler, Intake: s.Intake, Limits: s.limits(), Logger: s.Logger}); err != nil {
		return err
	}
	s.lookups = make(chan struct{}, maxLookups)

	// The generated handlers would wait for a stream's first message without a limit.
	own := map[string]func(*call) error{"DoGet": (*call).doGet, "DoPut": (*call).doPut, "DoAction": (*call).doAction, "Handshake": (*call).handshake}
	description := flight.FlightService_ServiceDesc
	description.Streams = slices.Clone(description.Streams)
	for i, method := range description.Streams {
		if answer := own[method.StreamName]; answer != nil {
			description.Streams[i].Handler = func(_ any, stream grpc.ServerStream) error {
				grpcserve.SendPlain(stream)
				return s.serve(stream.Context(), stream, answer)
			}
		}
	}
	server.RegisterService(&description, unaryCalls{service: s})
	return nil
}

// Listener is as [grpcstream.Service.Listener]. If a server has both services, wrap its listener in both.
func (s *Service) Listener(listener net.Listener) net.Listener {
	return s.conns.Watch(listener, &s.core.Roster, s.limits().WithDefaults())
}

// Drain answers new and waiting requests with [sched.ErrClosed], and lets the
// running ones finish. Call it just before [grpc.Server.GracefulStop].
func (s *Service) Drain() { s.core.Drain() }

func (s *Service) limits() serve.Limits {
	return serve.Limits{
		MaxInFlight: s.MaxInFlight, MaxConnections: s.MaxConnections,
		ReadTimeout: s.ReadTimeout, WriteTimeout: s.WriteTimeout, RequestBudget: s.RequestBudget,
	}
}

// lookUp calls the user's Describe or Catalog, once there is room.
func (s *Service) lookUp(ctx context.Context, ask func() error) error {
	select {
	case s.lookups <- struct{}{}:
		defer func() { <-s.lookups }()
		return ask()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
