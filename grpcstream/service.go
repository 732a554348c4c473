package grpcstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

const (
	serviceName      = "tablewire.v1.QueryService"
	pinotServiceName = "org.apache.pinot.common.proto.PinotQueryServer"
	methodName       = "Submit"
	payloadField     = "payload"

	responseTypeKey = "responseType"
	wholeResponse   = "nonStreaming"
	dataResponse    = "data"
	closingResponse = "metadata"
)

// A Service answers queries on a gRPC server that was created with
// [ServerOption]. Only Scheduler is required. Fields must not change after Register.
type Service struct {
	// Scheduler answers the requests.
	Scheduler sched.Scheduler
	// Intake says how far to believe what a request claims.
	Intake sched.Intake
	// DecodePayload, if set, reads requests whose payloadType is brokerRequest.
	// Package transport/pinot has the one for Pinot's brokers.
	DecodePayload func(payload []byte, req *sched.Request) error
	// MaxInFlight is how many requests of one connection may be open. Others
	// get [sched.ErrOverloaded]. Zero means 1,024.
	MaxInFlight int
	// MaxConnections is how many connections of a [Service.Listener] may be open.
	// Others get [sched.ErrOverloaded] and are closed. Zero means 65,536.
	MaxConnections int
	// ReadTimeout is how long a call has to deliver its request, whose size
	// [grpc.MaxRecvMsgSize] limits. Zero means 30 seconds.
	ReadTimeout time.Duration
	// WriteTimeout is how long a peer has to take each block of a stream, or
	// each 1 MiB of a whole response. Zero means 30 seconds. See [Service.Listener].
	WriteTimeout time.Duration
	// RequestBudget bounds the memory of all requests together. One that does not
	// fit gets [sched.ErrOverloaded]. Nil means 256 MiB for this service alone.
	// Requests that are still arriving count only on a [Service.Listener].
	RequestBudget *RequestBudget
	// Logger receives panics and readers that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	front     *serve.Front
	conns     connections
	drainOnce sync.Once
	draining  chan struct{}
}

// A RequestBudget is the same type as transport.RequestBudget, so that TCP and
// gRPC servers can share one. Its field Limit is in bytes, and zero means 256 MiB.
type RequestBudget = serve.Budget

// Register serves scheduler on server with the defaults of a [Service].
func Register(server grpc.ServiceRegistrar, scheduler sched.Scheduler) error {
	return (&Service{Scheduler: scheduler}).Register(server)
}

// Register adds the service to server as tablewire.v1.QueryService, and under
// Pinot's name too unless the server already has a service of that name.
func (s *Service) Register(server grpc.ServiceRegistrar) error {
	if min(s.MaxInFlight, s.MaxConnections) < 0 || min(s.ReadTimeout, s.WriteTimeout) < 0 {
		return errors.New("grpcstream: a service's limits cannot be negative")
	}
	if s.front != nil {
		return errors.New("grpcstream: the Service is already registered")
	}
	var err error
	if s.front, err = serve.NewFront(s.Scheduler, s.Intake, s.RequestBudget, s.Logger); err != nil {
		return err
	}
	s.draining = make(chan struct{})
	var existing map[string]grpc.ServiceInfo
	if lister, ok := server.(interface {
		GetServiceInfo() map[string]grpc.ServiceInfo
	}); ok {
		existing = lister.GetServiceInfo()
	}
	for _, name := range []string{serviceName, pinotServiceName} {
		if _, taken := existing[name]; taken && name == serviceName {
			return fmt.Errorf("grpcstream: the server already has a %s", name)
		} else if taken {
			continue
		}
		server.RegisterService(&grpc.ServiceDesc{
			ServiceName: name,
			Metadata:    pb.File_tablewire_v1_query_proto.Path(),
			Streams: []grpc.StreamDesc{{
				StreamName:    methodName,
				ServerStreams: true,
				Handler:       func(_ any, stream grpc.ServerStream) error { return s.submit(stream) },
			}},
		}, nil)
	}
	return nil
}

// Drain answers new and waiting requests with [sched.ErrClosed], and lets the
// running ones finish. Call it just before [grpc.Server.GracefulStop].
func (s *Service) Drain() {
	if s.draining != nil {
		s.drainOnce.Do(func() { close(s.draining) })
	}
}

func (s *Service) submit(stream grpc.ServerStream) error {
	ctx, limit := stream.Context(), cmp.Or(s.MaxInFlight, serve.DefaultMaxInFlight)
	conn, calls := s.conns.enter(ctx)
	defer conn.leave()
	overLimit := conn.refusal
	if calls > limit {
		overLimit = serve.TooManyRequests(limit)
	}
	if calls-limit > limit {
		// A refusal in a table waits for the request's id, so their number needs a bound too.
		return status.Error(codes.Unavailable, sched.ExceptionFor(overLimit).Message)
	}
	msg, err := s.receive(stream, &conn.inflow)
	if err != nil {
		return err
	}
	r := &rpc{service: s}
	s.front.Init(ctx, &r.Call)
	defer r.Cancel(nil)
	defer r.Hold.Release()
	action, size, err := s.decode(msg, &r.Request)
	if err != nil {
		return status.Error(codes.InvalidArgument, "Bad request: "+sched.ExceptionFor(serve.BadRequest(err)).Message)
	}

	writeTimeout := cmp.Or(s.WriteTimeout, serve.DefaultWriteTimeout)
	r.sender = newSender(s.front, stream, writeTimeout, conn.hangUp, r.setStalled)
	r.sender.tracker = &r.Tracker
	var response serve.Response
	if err = cmp.Or(s.refusal(), overLimit); err == nil {
		from := peerOf(ctx)
		size += serve.HeaderSize(from.Metadata)
		err = r.Admit(from)
	}
	if err == nil {
		err = r.Hold.Admit(size, r.Request.Priority)
	}
	if err != nil {
		r.Request = sched.Request{ID: r.Request.ID} // nothing pays for the rest while the refusal waits for its reader
		response.Last = sched.ErrorResponse(r.Request.ID, err)
	} else {
		response = r.run(action == wire.Stream)
	}
	err = s.statusOf(ctx, r.sendResponse(ctx, response, action == wire.Stream))
	if r.sender.cause() != nil && conn.hangUp != nil {
		conn.cutOff(r.sender.last.done, writeTimeout)
	}
	return err
}

func (s *Service) decode(msg *pb.ServerRequest, req *sched.Request) (action wire.Action, size int64, err error) {
	defer s.front.Recover(&err, "DecodePayload")
	length := contentSize(msg)
	if action, err = wire.Decode(msg, req, s.DecodePayload); err == nil && action == wire.Cancel {
		err = errors.New("over gRPC, a request is cancelled by cancelling its call")
	}
	return action, serve.SizeOf(req, length), err
}

func (s *Service) refusal() error {
	select {
	case <-s.draining:
		return delivery.ErrWithdrawn
	default:
		return nil
	}
}

// statusOf reports a failure to receive or send. Query errors travel in tables instead.
func (s *Service) statusOf(ctx context.Context, err error) error {
	if errors.Is(err, serve.ErrWriteTimeout) {
		s.front.Logger.Warn("tablewire: ending a call whose reader is stuck", "peer", peerOf(ctx).Addr)
	}
	return StatusError(err)
}

func peerOf(ctx context.Context) (p sched.Peer) {
	p.Metadata, _ = metadata.FromIncomingContext(ctx)
	if remote, ok := peer.FromContext(ctx); ok {
		p.Addr = remote.Addr
		if info, ok := remote.AuthInfo.(credentials.TLSInfo); ok {
			p.TLS = &info.State
		}
	}
	return p
}
