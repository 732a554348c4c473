// Tracing serves gRPC under OpenTelemetry, and logs each span. A handler's
// context is its call's, so the handler's spans join the client's trace.
//
//	go run ./tracing
//	tablewire query grpc://127.0.0.1:8090 hello
package main

import (
	"context"
	"flag"
	"log"
	"net"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

var schema = datatable.Schema{{Name: "query", Type: datatable.TypeString}}

type echo struct{ tracer trace.Tracer }

// Handle answers with the query's text.
func (e echo) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	_, span := e.tracer.Start(ctx, "echo")
	defer span.End()
	rows := res.Rows(schema)
	rows.String(req.Query)
	return rows.EndRow()
}

func newServer(provider trace.TracerProvider, config sched.Config) (*grpc.Server, error) {
	scheduler, err := sched.New(echo{provider.Tracer("tracing")}, config)
	if err != nil {
		return nil, err
	}
	tracing := otelgrpc.NewServerHandler(otelgrpc.WithTracerProvider(provider), otelgrpc.WithPropagators(propagation.TraceContext{}))
	server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption(), grpc.StatsHandler(tracing))...)
	return server, grpcstream.Register(server, scheduler)
}

// spanLog stands where a real server would have an OTLP exporter.
type spanLog struct{}

func (spanLog) ExportSpans(_ context.Context, spans []sdktrace.ReadOnlySpan) error {
	for _, s := range spans {
		log.Printf("trace %v: span %v, child of %v: %q took %v",
			s.SpanContext().TraceID(), s.SpanContext().SpanID(), s.Parent().SpanID(), s.Name(), s.EndTime().Sub(s.StartTime()))
	}
	return nil
}

func (spanLog) Shutdown(context.Context) error { return nil }

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "where to serve gRPC")
	flag.Parse()
	server, err := newServer(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spanLog{})), sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Serve(listener))
}
