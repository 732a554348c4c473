package main

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/internal/workload"
)

type flightService struct {
	flight.BaseFlightServer
	source   *arrowSource
	ownCodec bool
}

func (s *flightService) DoGet(_ *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	options := []ipc.Option{ipc.WithSchema(s.source.schema), ipc.WithAllocator(s.source.allocator)}
	var w *ipc.Writer
	if s.ownCodec {
		w = ipc.NewWriterWithPayloadWriter(payloadSender{stream}, options...)
	} else {
		w = flight.NewRecordWriter(stream, options...).Writer
	}
	return errors.Join(s.source.writeTo(w.Write), w.Close())
}

func (j job) streamBatches(f *fixture, data workload.Data) (side, error) {
	source := newArrowSource(data, j.style)
	service := &flightService{source: source, ownCodec: j.style == bare}
	serverOptions, callOptions := stockServerTuning(), []grpc.CallOption{grpc.MaxCallRecvMsgSize(64 << 20)}
	if service.ownCodec {
		serverOptions = append(serverOptions, grpc.ForceServerCodecV2(newFlightCodec()))
		callOptions = append(callOptions, grpc.ForceCodecV2(newFlightCodec()))
	}
	server := grpc.NewServer(serverOptions...)
	flight.RegisterFlightServiceServer(server, service)
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	allocator := new(pooledAllocator)
	open := func(conn *grpc.ClientConn) (*flight.Reader, error) {
		stream, err := flight.NewClientFromConn(conn, nil).DoGet(f.ctx, new(flight.Ticket), callOptions...)
		if err != nil {
			return nil, err
		}
		return flight.NewRecordReader(stream, ipc.WithAllocator(allocator))
	}
	s := fetchSide(f, data, func(arrived func()) (digest, error) {
		r, err := open(conn)
		if err != nil {
			return 0, err
		}
		return digestBatches(r, arrived)
	})
	err = source.tune(f.plan, s.check)
	return withWireBytes(s, conn.Target(), data.Len(), func(conn *grpc.ClientConn) error {
		r, err := open(conn)
		if err != nil {
			return err
		}
		return verifyBatches(r, data)
	}), err
}
