package grpcstream_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A recordedStream keeps the payloads that are sent on it.
type recordedStream struct {
	grpc.ServerStream
	ctx    context.Context
	err    error
	chunks []string
}

func (s *recordedStream) Context() context.Context { return s.ctx }

func (s *recordedStream) SendMsg(m any) error {
	s.chunks = append(s.chunks, string(m.(*grpcstream.Message).Payload.Bytes()))
	return s.err
}

func (s *recordedStream) export(e *grpcstream.Exporter, write func(context.Context, io.Writer) error) error {
	return e.Export(s, gate.Request{}, new(wrapperspb.BytesValue), "value", write)
}

func newExporter(t *testing.T) *grpcstream.Exporter {
	databuffertest.CheckLeaks(t)
	g, err := gate.New(gate.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.Empty(t, g.Requests()) })
	return &grpcstream.Exporter{Gate: g, ChunkBytes: 4}
}

func writing(texts ...string) func(context.Context, io.Writer) error {
	return func(_ context.Context, w io.Writer) error {
		for _, text := range texts {
			_, _ = io.WriteString(w, text)
		}
		return nil
	}
}

func TestExportCutsWritesOfAnySize(t *testing.T) {
	stream := &recordedStream{ctx: t.Context()}
	require.NoError(t, stream.export(newExporter(t), writing("a", "", "bcdefghij", "kl", "m")))
	assert.Equal(t, []string{"abcd", "efgh", "ijkl", "m"}, stream.chunks)
}

func TestExportFailsIfAFailedWriteIsIgnored(t *testing.T) {
	stream := &recordedStream{ctx: t.Context(), err: status.Error(codes.Aborted, "no")}
	assert.Equal(t, stream.err, stream.export(newExporter(t), writing("abcdefgh", "ijkl")))
	assert.Len(t, stream.chunks, 1)
}

func TestExportThatStopsWithItsContextIsNotWhole(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	stream := &recordedStream{ctx: ctx}
	err := stream.export(newExporter(t), func(_ context.Context, w io.Writer) error {
		cancel(sched.ErrResourceLimit)
		_, err := io.WriteString(w, "a")
		assert.ErrorIs(t, err, sched.ErrResourceLimit)
		return nil
	})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))

	ctx, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	stream = &recordedStream{ctx: ctx}
	err = stream.export(newExporter(t), func(ctx context.Context, _ io.Writer) error {
		<-ctx.Done()
		return nil
	})
	assert.Equal(t, codes.DeadlineExceeded, status.Code(err))
}

func TestExportHoldsNothingAfterAPanicOrItsEnd(t *testing.T) {
	stream := &recordedStream{ctx: t.Context()}
	var kept io.Writer
	assert.PanicsWithValue(t, "for the interceptors", func() {
		_ = stream.export(newExporter(t), func(_ context.Context, w io.Writer) error {
			kept = w
			_, _ = io.WriteString(w, "abcde")
			panic("for the interceptors")
		})
	})
	_, err := io.WriteString(kept, "fgh")
	assert.ErrorContains(t, err, "after the export has ended")
	assert.Equal(t, []string{"abcd"}, stream.chunks)
}

func TestExportNamesAMistakeInItsSetup(t *testing.T) {
	e, stream := newExporter(t), &recordedStream{ctx: t.Context()}
	assert.ErrorContains(t, stream.export(new(grpcstream.Exporter), writing("a")), "needs a Gate")
	assert.ErrorContains(t, e.Export(stream, gate.Request{}, new(wrapperspb.StringValue), "value", writing("a")), `no singular bytes field named "value"`)
	assert.Empty(t, stream.chunks)
}

func TestExportLogsAMissingCodec(t *testing.T) {
	var logged bytes.Buffer
	e := newExporter(t)
	e.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	stream := &recordedStream{ctx: t.Context(), err: status.Error(codes.Internal, "grpc: error while marshaling: not a message")}
	assert.Equal(t, codes.Internal, status.Code(stream.export(e, writing("a"))))
	assert.Contains(t, logged.String(), "create the server with grpcstream.ServerOption()")
}

func TestStatusError(t *testing.T) {
	for kind, code := range map[error]codes.Code{
		sched.ErrInternal: codes.Internal, sched.ErrWouldDeadlock: codes.Internal,
		sched.ErrClosed: codes.Unavailable, sched.ErrOverloaded: codes.Unavailable,
		sched.ErrQueueTimeout: codes.Unavailable, sched.ErrStaleEpoch: codes.Unavailable,
		sched.ErrResourceLimit: codes.ResourceExhausted, databuffer.ErrOverBudget: codes.ResourceExhausted,
		datatable.ErrTooLarge: codes.ResourceExhausted, sched.ErrRejected: codes.FailedPrecondition,
		sched.ErrDenied: codes.PermissionDenied, sched.ErrBadRequest: codes.InvalidArgument,
		context.DeadlineExceeded: codes.DeadlineExceeded, context.Canceled: codes.Canceled,
	} {
		got := status.Convert(grpcstream.StatusError(fmt.Errorf("%w: detail", kind)))
		assert.Equal(t, code, got.Code(), kind)
		assert.Regexp(t, "^[a-z_]+: detail$", got.Message())
	}
	for _, err := range []error{nil, errors.New("other"), status.Error(codes.NotFound, "no report")} {
		assert.Equal(t, err, grpcstream.StatusError(err))
	}
}
