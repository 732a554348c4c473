package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

// setUpSendGRPC streams the same 1 MiB blocks through our service and client,
// and through stock gRPC with each block in a bytes field.
func setUpSendGRPC(f *fixture) (ours, rival side, err error) {
	result, err := newReadyResult(f, true)
	if err != nil {
		return ours, rival, err
	}
	if ours, err = streamPages(f, result); err != nil {
		return ours, rival, err
	}
	rival, err = streamContiguous(f, result)
	return ours, rival, err
}

func streamPages(f *fixture, result *readyResult) (side, error) {
	server, err := node.NewGRPCServer(&grpcstream.Service{Scheduler: result})
	if err != nil {
		return side{}, err
	}
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	client := &grpcstream.Client{Conn: conn}
	fetch := func(visit func(*datatable.Table) error) error {
		var size int
		for table, err := range client.Stream(f.ctx, &sched.Request{ID: 1}) {
			if err != nil {
				return err
			}
			if err := visit(table); err != nil {
				return err
			}
			size += table.Size()
		}
		return result.checkSize(size)
	}
	return side{
		check: func() error { return result.verify(fetch) },
		measure: f.throughput(result.bytes, func() error {
			return fetch(func(*datatable.Table) error { return nil })
		}),
	}, nil
}

const stockService, stockMethod = "bench.Stock", "Fetch"

// streamContiguous holds each block as one array before the clock starts, as a
// stock server would. Its timed client does not even decode the tables.
func streamContiguous(f *fixture, result *readyResult) (side, error) {
	var responses []*pb.ServerResponse
	for _, table := range slices.Concat(result.blocks, []*databuffer.Buffer{result.last}) {
		responses = append(responses, &pb.ServerResponse{Payload: table.Bytes()})
	}
	method := grpc.StreamDesc{
		StreamName:    stockMethod,
		ServerStreams: true,
		Handler: func(_ any, stream grpc.ServerStream) error {
			if err := stream.RecvMsg(new(pb.ServerRequest)); err != nil {
				return err
			}
			for _, response := range responses {
				if err := stream.SendMsg(response); err != nil {
					return err
				}
			}
			return nil
		},
	}
	server := grpc.NewServer(stockServerTuning()...)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: stockService, Streams: []grpc.StreamDesc{method}}, nil)
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	fetch := func(visit func(payload []byte) error) error {
		size, err := fetchStock(f.ctx, conn, visit)
		if err != nil {
			return err
		}
		return result.checkSize(size)
	}
	return side{
		check: func() error {
			return result.verify(func(visit func(*datatable.Table) error) error {
				return fetch(func(payload []byte) error { return visitBytes(payload, visit) })
			})
		},
		measure: f.throughput(result.bytes, func() error {
			return fetch(func([]byte) error { return nil })
		}),
	}, nil
}

// fetchStock visits the payloads of one call, and returns their total size.
func fetchStock(ctx context.Context, conn *grpc.ClientConn, visit func(payload []byte) error) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+stockService+"/"+stockMethod)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(stream.SendMsg(new(pb.ServerRequest)), stream.CloseSend()); err != nil {
		return 0, err
	}
	var response pb.ServerResponse
	for size := 0; ; size += len(response.GetPayload()) {
		if err := stream.RecvMsg(&response); errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return 0, err
		}
		if err := visit(response.GetPayload()); err != nil {
			return 0, err
		}
	}
}
