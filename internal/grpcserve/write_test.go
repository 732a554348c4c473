package grpcserve

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
)

// An unawareStream writes as gRPC does, and has not noticed that its connection is gone.
type unawareStream struct {
	grpc.ServerStream
	out     io.Writer
	payload *databuffer.Buffer
}

func (unawareStream) Context() context.Context { return context.Background() }

func (s unawareStream) SendMsg(m any) error {
	for _, piece := range Lend(m.(Tracked), []byte("head"), s.payload) {
		_, _ = s.out.Write(piece.ReadOnlyData())
		piece.Free()
	}
	return nil
}

func TestMessageThatTheSocketRefusedIsNotWritten(t *testing.T) {
	for name, writerOf := range map[string]func(*outflow) io.Writer{
		"gathered": func(o *outflow) io.Writer { return o.queue },
		"direct":   func(o *outflow) io.Writer { return o },
	} {
		near, far := net.Pipe()
		require.NoError(t, far.Close())
		conn := &Conn{Conn: new(serve.Roster).Join(), outflow: newOutflow(near, time.Minute, func() {})}
		sender := conn.NewSender(time.Minute, func(bool) {}, func(error) {})
		err := sender.Send(t.Context(), databuffer.Wrap([]byte("rows")), func(w serve.Write) error {
			written, err := conn.Write(unawareStream{out: writerOf(conn.outflow), payload: w.Payload}, new(Tracker), w, serve.Log{})
			assert.False(t, written, name)
			return err
		})
		assert.ErrorIs(t, err, context.Canceled, name)
		sender.Close()
	}
}
