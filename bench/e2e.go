package main

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

func endToEndComparisons() []comparison {
	row := func(api, name string, target float64) comparison {
		return comparison{"e2e/" + api + "/" + name, nanosecondsPerRow, target, newJob(api, name).setUpEndToEnd}
	}
	return []comparison{row("rows", "numeric", 1.8), row("rows", "mixed", 1.5), row("columns", "numeric", 1.3), row("columns", "mixed", 1.1)}
}

func (j job) setUpEndToEnd(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	if ours, err = j.streamTables(f, data); err != nil {
		return ours, rival, err
	}
	rival, err = j.streamBatches(f, data)
	return ours, rival, err
}

// A fetch reads every cell of one response, and calls arrived for each piece of it.
type fetch func(arrived func()) (digest, error)

// fetchSide checks the cells' sum on every run, and also reports the time to the first row.
func fetchSide(f *fixture, data workload.Data, fetch fetch) side {
	want := digestOf(data)
	var firstRows []float64
	job := func() error {
		start, first := time.Now(), true
		got, err := fetch(func() {
			if first {
				first, firstRows = false, append(firstRows, time.Since(start).Seconds()*1e3)
			}
		})
		return errors.Join(err, got.expect(want))
	}
	return side{check: job, measure: func() (sample, error) {
		firstRows = firstRows[:0]
		s, err := f.perRow(data.Len(), job)()
		if err == nil {
			s.extras["first_row_ms"] = median(firstRows)
		}
		return s, err
	}}
}

func (j job) streamTables(f *fixture, data workload.Data) (side, error) {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return j.appendTo(res.Rows(data.Schema()), data)
	}), sched.Config{})
	if err != nil {
		return side{}, err
	}
	server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption())...)
	if err := grpcstream.Register(server, runner); err != nil {
		return side{}, err
	}
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	client, reader := &grpcstream.Client{Conn: conn}, new(tableReader)
	visitAll := func(visit func(*datatable.Table) error) error {
		for table, err := range client.Stream(f.ctx, &sched.Request{ID: 1}) {
			if err == nil {
				err = visit(table)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	s := fetchSide(f, data, func(arrived func()) (total digest, err error) {
		err = visitAll(func(table *datatable.Table) error {
			arrived()
			d, err := reader.digest(table)
			total += d
			return err
		})
		return total, err
	})
	s.check = func() error { return verify(j.workload, data.Len(), visitAll) }
	return s, nil
}

type flightService struct {
	flight.BaseFlightServer
	source *arrowSource
}

func (s *flightService) DoGet(_ *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	w := flight.NewRecordWriter(stream, ipc.WithSchema(s.source.schema), ipc.WithAllocator(s.source.allocator))
	return errors.Join(s.source.writeTo(w.Write), w.Close())
}

func (j job) streamBatches(f *fixture, data workload.Data) (side, error) {
	source := newArrowSource(data, j.byColumns)
	server := grpc.NewServer(grpc.WriteBufferSize(stockWriteBuffer))
	flight.RegisterFlightServiceServer(server, &flightService{source: source})
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	client, allocator := flight.NewClientFromConn(conn, nil), new(pooledAllocator)
	open := func() (*flight.Reader, error) {
		stream, err := client.DoGet(f.ctx, new(flight.Ticket), grpc.MaxCallRecvMsgSize(64<<20))
		if err != nil {
			return nil, err
		}
		return flight.NewRecordReader(stream, ipc.WithAllocator(allocator))
	}
	s := fetchSide(f, data, func(arrived func()) (digest, error) {
		r, err := open()
		if err != nil {
			return 0, err
		}
		return digestBatches(r, arrived)
	})
	err = source.tune(f.plan, s.check)
	s.check = func() error {
		r, err := open()
		if err != nil {
			return err
		}
		return verifyBatches(r, data)
	}
	return s, err
}
