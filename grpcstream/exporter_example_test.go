package grpcstream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched/gate"
)

// A method of your own streams any bytes, in its own messages, to a stock client.
func ExampleExporter() {
	g, err := gate.New(gate.Config{})
	check(err)
	exporter := &grpcstream.Exporter{Gate: g, ChunkBytes: 8}

	// In a real service, this is the body of a generated streaming method.
	download := grpc.StreamDesc{StreamName: "Download", ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
		return exporter.Export(stream, gate.Request{Priority: gate.Low}, new(wrapperspb.BytesValue), "value", func(_ context.Context, w io.Writer) error {
			_, err := io.WriteString(w, "id,name\n1,Ada\n")
			return err
		})
	}}
	server := grpc.NewServer(grpcstream.ServerOption())
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "example.Files", Streams: []grpc.StreamDesc{download}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { _ = server.Serve(exporter.Listener(listener)) }()
	defer server.Stop()

	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	defer conn.Close()
	stream, err := conn.NewStream(context.Background(), &download, "/example.Files/Download")
	check(err)
	for {
		var chunk wrapperspb.BytesValue
		err := stream.RecvMsg(&chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		fmt.Printf("%q\n", chunk.GetValue())
	}
	// Output:
	// "id,name\n"
	// "1,Ada\n"
}
