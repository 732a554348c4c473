// Export streams reports of any size from a gRPC service that has its own
// .proto file, its own interceptor and stock clients.
//
//	go run ./export
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/examples/export/exportpb"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched/gate"
)

type reports struct {
	exportpb.UnimplementedReportsServer
	exporter *grpcstream.Exporter
}

func (r reports) Export(req *exportpb.Req, stream grpc.ServerStreamingServer[exportpb.Chunk]) error {
	if req.GetRows() < 0 {
		return status.Error(codes.InvalidArgument, "rows cannot be negative")
	}
	chunk := &exportpb.Chunk{ContentType: "text/csv"} // every message is this one, with the next bytes in "data"
	return r.exporter.Export(stream, gate.Request{Label: "export"}, chunk, "data", func(_ context.Context, w io.Writer) error {
		for id := range req.GetRows() {
			if _, err := fmt.Fprintf(w, "%015d,%s\n", id, remark); err != nil {
				return err
			}
		}
		return nil
	})
}

var remark = strings.Repeat("x", 111) // which makes a row 128 bytes

// logCalls is the interceptor that the service already had.
func logCalls(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	err := next(service, stream)
	log.Print(info.FullMethod, ": ", status.Code(err))
	return err
}

func newServer(exporter *grpcstream.Exporter, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options, grpc.ChainStreamInterceptor(logCalls))...)
	exportpb.RegisterReportsServer(server, reports{exporter: exporter})
	return server
}

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "the `address` to serve on")
	flag.Parse()
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 4, TimeSlices: new(true), Memory: 64 << 20}})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	exporter := &grpcstream.Exporter{Gate: g}
	log.Fatal(newServer(exporter, grpcstream.ServerOption()).Serve(exporter.Listener(listener)))
}
