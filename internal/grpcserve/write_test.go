package grpcserve

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
)

// An unawareStream writes as gRPC does without a write buffer, and has not noticed that its connection is gone.
type unawareStream struct {
	grpc.ServerStream
	outflow *outflow
	payload *databuffer.Buffer
}

func (unawareStream) Context() context.Context { return context.Background() }

func (s unawareStream) SendMsg(m any) error {
	for _, piece := range Lend(m.(Tracked), []byte("head"), s.payload) {
		_, _ = s.outflow.queue.Write(piece.ReadOnlyData())
		piece.Free()
	}
	return nil
}

func TestMessageThatTheQueueDroppedIsNotWritten(t *testing.T) {
	near, far := net.Pipe()
	require.NoError(t, far.Close())
	conn := &Conn{Conn: new(serve.Roster).Join(), outflow: newOutflow(near, time.Minute, func() {})}
	sender := conn.NewSender(time.Minute, func(bool) {}, func(error) {})
	defer sender.Close()

	err := sender.Send(t.Context(), databuffer.Wrap([]byte("rows")), func(w serve.Write) error {
		written, err := conn.Write(unawareStream{outflow: conn.outflow, payload: w.Payload}, new(Tracker), w, serve.Log{})
		assert.False(t, written)
		return err
	})
	assert.ErrorIs(t, err, context.Canceled)
}
