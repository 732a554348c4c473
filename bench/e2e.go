package main

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

func endToEndComparisons() []comparison {
	row := func(style style, name string, target float64) comparison {
		return comparison{name: "e2e/" + string(style) + "/" + name, unit: nanosecondsPerRow, target: target, setUp: newJob(style, name).setUpEndToEnd}
	}
	return []comparison{
		row(byRows, "numeric", 1.8), row(byRows, "mixed", 1.8), row(byRows, "lineitem", 1.3),
		row(byColumns, "numeric", 1.2), row(byColumns, "mixed", 1.1),
		row(bare, "numeric", noTarget), row(bare, "mixed", noTarget),
	}
}

func (j job) setUpEndToEnd(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	if ours, err = j.streamTables(f, data, j.handler(data)); err != nil {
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

func (j job) handler(data workload.Data) sched.HandlerFunc {
	return func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return j.appendTo(res.Rows(data.Schema()), data)
	}
}

func (j job) streamTables(f *fixture, data workload.Data, handler sched.Handler) (side, error) {
	runner, err := sched.New(handler, sched.Config{})
	if err != nil {
		return side{}, err
	}
	server, err := node.NewGRPCServer(&grpcstream.Service{Scheduler: runner})
	if err != nil {
		return side{}, err
	}
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	reader := new(tableReader)
	visitAll := func(conn *grpc.ClientConn, visit func(*datatable.Table) error) error {
		for table, err := range (&grpcstream.Client{Conn: conn}).Stream(f.ctx, &sched.Request{ID: 1}) {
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
		err = visitAll(conn, func(table *datatable.Table) error {
			arrived()
			d, err := reader.digest(table)
			total += d
			return err
		})
		return total, err
	})
	return withWireBytes(s, conn.Target(), data.Len(), func(conn *grpc.ClientConn) error {
		return verify(j.workload, data.Len(), func(visit func(*datatable.Table) error) error { return visitAll(conn, visit) })
	}), nil
}
