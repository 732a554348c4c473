package grpcstream

import (
	"bytes"
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/internal/grpcserve"
	"github.com/tablewire/tablewire/internal/serve"
)

func paged(t *testing.T, account databuffer.Account, size int) *databuffer.Buffer {
	w := databuffer.Writer{Account: account}
	_, err := w.Write(bytes.Repeat([]byte("0123456789"), size/10))
	require.NoError(t, err)
	return w.Finish()
}

func TestMarshalLendsThePagesOfAnyMessage(t *testing.T) {
	databuffertest.CheckLeaks(t)
	payload := paged(t, nil, 2*databuffer.PageSize+20)
	defer payload.Release()
	data, err := newCodec().Marshal(&Message{Envelope: &anypb.Any{TypeUrl: "mine"}, Field: "value", Payload: payload})
	require.NoError(t, err)
	defer data.Free()

	i := 1
	for segment := range payload.BorrowSegments() {
		assert.Same(t, &segment[0], &data[i].ReadOnlyData()[0])
		i++
	}
	var stock anypb.Any
	require.NoError(t, proto.Unmarshal(data.Materialize(), &stock))
	assert.Equal(t, "mine", stock.GetTypeUrl())
	assert.Equal(t, payload.Bytes(), stock.GetValue())
}

func TestFieldMustBeBytes(t *testing.T) {
	for _, field := range []string{"type_url", "missing", ""} {
		_, err := newCodec().Marshal(&Message{Envelope: new(anypb.Any), Field: field})
		assert.ErrorContains(t, err, "google.protobuf.Any has no singular bytes field")
	}
}

// The sender refers to its stream, and so to the dead connection that still lists the buffers.
func TestBuffersThatADeadConnectionListsComeBack(t *testing.T) {
	databuffertest.CheckLeaks(t)
	stream := new(deadStream)
	sender := new(serve.Roster).Join().NewSender(time.Minute, func(bool) {}, func(error) { runtime.KeepAlive(stream) })
	defer sender.Close()
	assert.ErrorIs(t, sender.Send(t.Context(), paged(t, nil, 100_000), func(w serve.Write) error {
		_, err := new(grpcserve.Conn).Write(stream, &Message{Envelope: new(anypb.Any), Field: "value", Payload: w.Payload}, w, serve.NewLog(nil))
		return err
	}), context.Canceled)
}

type deadStream struct {
	grpc.ServerStream
	queued mem.BufferSlice
}

func (s *deadStream) SendMsg(m any) (err error) {
	s.queued, err = newCodec().Marshal(m)
	return err
}

func (*deadStream) Context() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
