package node

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
)

var arrowSchema = arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "hash", Type: arrow.PrimitiveTypes.Int64}}, nil)

// A stockFlight does each job on its call's goroutine, as arrow-go's server has it.
type stockFlight struct{ flight.BaseFlightServer }

func newStockFlightServer() *grpc.Server {
	server := grpc.NewServer(grpcstream.ServerTuning()...)
	flight.RegisterFlightServiceServer(server, new(stockFlight))
	return server
}

func (*stockFlight) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	job, err := parseJob(string(ticket.GetTicket()))
	if err != nil {
		return err
	}
	w, b := flight.NewRecordWriter(stream, ipc.WithSchema(arrowSchema)), array.NewRecordBuilder(memory.DefaultAllocator, arrowSchema)
	defer b.Release()
	ids, hashes, hash := b.Field(0).(*array.Int64Builder), b.Field(1).(*array.Int64Builder), uint64(1)
	for id := int64(0); id < job.Rows; {
		rows := min(job.Rows-id, datatable.DefaultBlockBytes/RowBytes)
		b.Reserve(int(rows))
		for end := id + rows; id < end; id++ {
			hash = compute(hash, job.Steps)
			ids.UnsafeAppend(id)
			hashes.UnsafeAppend(int64(hash))
			if id%1024 == 0 && stream.Context().Err() != nil {
				return stream.Context().Err()
			}
		}
		batch := b.NewRecordBatch()
		err := w.Write(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	return w.Close()
}
