package grpcstream

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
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
//
// Responses are not compressed. A server made with the deprecated [grpc.RPCCompressor]
// compresses them anyway, and its unsent responses then escape the memory limit and the
// write timeout.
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
	//
	// It ends only that call. For handshakes, set [grpc.ConnectionTimeout].
	ReadTimeout time.Duration
	// WriteTimeout is how long a peer has to take each block of a stream, or
	// each 1 MiB of a whole response. Zero means 30 seconds. See [Service.Listener].
	WriteTimeout time.Duration
	// RequestBudget bounds the memory of all requests together. One that does not
	// fit gets [sched.ErrOverloaded]. Nil means 256 MiB for this service alone.
	// Requests that are still arriving count only on a [Service.Listener].
	//
	// The budget does not see the following. For peers that you do not trust, lower the
	// options that bound them, and MaxInFlight and MaxConnections.
	//
	//   - What a message grows to in decompression and decoding, until its client ends its
	//     side of the call: a multiple of [grpc.MaxRecvMsgSize], for ReadTimeout.
	//   - Bytes that come before the call's handler starts: the stream's window, which gRPC
	//     may grow from 64 KiB to 16 MiB unless [grpc.StaticStreamWindowSize] is set.
	//   - A call's headers, until its request is admitted: [grpc.MaxHeaderListSize].
	RequestBudget *RequestBudget
	// Logger receives panics and readers that were cut off. Nil means [slog.Default].
	Logger *slog.Logger

	core       serve.Server
	conns      grpcserve.Connections
	registered bool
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
	if s.registered {
		return errors.New("grpcstream: the Service is already registered")
	}
	if err := s.core.Configure(serve.Config{Scheduler: s.Scheduler, Intake: s.Intake, Limits: s.limits(), Logger: s.Logger}); err != nil {
		return err
	}
	s.registered = true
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
func (s *Service) Drain() { s.core.Drain() }

func (s *Service) limits() serve.Limits {
	return serve.Limits{
		MaxInFlight: s.MaxInFlight, MaxConnections: s.MaxConnections,
		ReadTimeout: s.ReadTimeout, WriteTimeout: s.WriteTimeout, RequestBudget: s.RequestBudget,
	}
}
