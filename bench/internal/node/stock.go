package node

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
)

const stockService, streamMethod, wholeMethod = "bench.Jobs", "Stream", "Whole"

// newStockServer does jobs as a gRPC service would without a scheduler: each on its call's goroutine.
func newStockServer(w *worker) *grpc.Server {
	method := func(name string, messageBytes int) grpc.StreamDesc {
		return grpc.StreamDesc{StreamName: name, ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
			return w.answerStock(stream, messageBytes)
		}}
	}
	server := grpc.NewServer(grpcstream.ServerTuning()...)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: stockService,
		Streams:     []grpc.StreamDesc{method(streamMethod, datatable.DefaultBlockBytes), method(wholeMethod, math.MaxInt32)},
	}, nil)
	return server
}

func (w *worker) answerStock(stream grpc.ServerStream, messageBytes int) error {
	var query wrapperspb.StringValue
	if err := stream.RecvMsg(&query); err != nil {
		return err
	}
	job, err := parseJob(query.GetValue())
	if err != nil {
		return err
	}
	rows, hash := make([]byte, 0, RowBytes*min(job.Rows, int64(messageBytes/RowBytes))), uint64(1)
	for id := range job.Rows {
		hash = compute(hash, job.Steps)
		rows = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(rows, uint64(id)), hash)
		if len(rows) == cap(rows) || id == job.Rows-1 {
			if err := stream.SendMsg(wrapperspb.Bytes(rows)); err != nil {
				return err
			}
			rows = rows[:0]
		}
		if id%1024 == 0 && stream.Context().Err() != nil {
			return stream.Context().Err()
		}
	}
	return nil
}

func callStock(ctx context.Context, conn *grpc.ClientConn, query string, streams bool) (rows int64, err error) {
	method := wholeMethod
	if streams {
		method = streamMethod
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+stockService+"/"+method, grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return 0, err
	}
	if err := errors.Join(stream.SendMsg(wrapperspb.String(query)), stream.CloseSend()); err != nil {
		return 0, err
	}
	for {
		var message wrapperspb.BytesValue
		if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows += int64(len(message.GetValue()) / RowBytes)
	}
}
