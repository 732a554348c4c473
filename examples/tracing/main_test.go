package main

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestHandlerSpanJoinsTheClientsTrace(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1}})
	require.NoError(t, err)
	server, err := newServer(provider, sched.Config{Gate: g})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	tracing := otelgrpc.NewClientHandler(otelgrpc.WithTracerProvider(provider), otelgrpc.WithPropagators(propagation.TraceContext{}))
	conn, err := grpc.NewClient(listener.Addr().String(),
		append(grpcstream.DialTuning(), grpc.WithStatsHandler(tracing), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(t, err)
	defer conn.Close()
	client, req := &grpcstream.Client{Conn: conn}, &sched.Request{Query: "hello", Timeout: time.Minute}

	whole := func(t *testing.T) {
		table, err := client.Query(t.Context(), req)
		table.Release()
		assert.NoError(t, err)
	}
	for name, ask := range map[string]func(*testing.T){
		"whole": whole,
		"streamed": func(t *testing.T) {
			for _, err := range client.Stream(t.Context(), req) {
				assert.NoError(t, err)
			}
		},
		"after a wait in the queue": func(t *testing.T) {
			ticket, err := g.Acquire(t.Context(), gate.Request{})
			require.NoError(t, err)
			go func() {
				defer ticket.Release()
				assert.Eventually(t, func() bool { return g.Stats().Pools[0].Local.Queued == 1 }, time.Minute, time.Millisecond)
			}()
			whole(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			spans.Reset()
			ask(t)
			require.Eventually(t, func() bool { return len(spans.Ended()) == 3 }, time.Minute, time.Millisecond)
			byKind := make(map[trace.SpanKind]sdktrace.ReadOnlySpan)
			for _, span := range spans.Ended() {
				byKind[span.SpanKind()] = span
			}
			caller, call, handler := byKind[trace.SpanKindClient], byKind[trace.SpanKindServer], byKind[trace.SpanKindInternal]
			assert.Equal(t, "org.apache.pinot.common.proto.PinotQueryServer/Submit", call.Name())
			assert.Equal(t, caller.SpanContext().SpanID(), call.Parent().SpanID())
			assert.Equal(t, call.SpanContext(), handler.Parent())
			assert.Equal(t, caller.SpanContext().TraceID(), handler.SpanContext().TraceID())
			assert.Empty(t, caller.Status().Description)
		})
	}
}
