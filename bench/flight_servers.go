package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

// flightComparisons set our Flight server against arrow-go's. The client is in a
// child process, so this one's CPU time is the server's.
func flightComparisons() []comparison {
	return []comparison{
		{name: "flight/send", unit: unit{symbol: "s/GB", lowerIsBetter: true}, target: 1.35, setUp: setUpFlightSend},
		{name: "flight/rows/numeric", unit: unit{symbol: "rows/s"}, target: 1.1, setUp: setUpFlightRows},
	}
}

// setUpFlightSend gives each side the batch size that costs it least.
func setUpFlightSend(f *fixture) (ours, rival side, err error) {
	if processTime() == 0 {
		return ours, rival, fmt.Errorf("%w: this system does not tell a process's CPU time", errSkipped)
	}
	data := workload.NewNumeric(f.sized(workloadRows))
	gigabytes := float64(data.Len()) * numericRowBytes / 1e9
	tuned := func(source *arrowSource, server grpcServer) (side, error) {
		s, fetch, err := fetchInChild(f, server, data, func(c cost) sample {
			return sample{c.cpuSeconds / gigabytes, map[string]float64{"gigabytes_per_second": gigabytes / c.seconds, "batch_rows": float64(source.batchRows)}}
		})
		if err == nil {
			_, err = source.tuneBy(f.plan, fetch, cpuTime)
		}
		return s, err
	}
	ourBatches, rivalBatches := readyBatches(data), readyBatches(data)
	server, err := newFlightServer(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return ourBatches.writeTo(func(batch arrow.RecordBatch) error { return arrowtable.Write(res, batch) })
	})
	if err != nil {
		return ours, rival, err
	}
	if ours, err = tuned(ourBatches, server); err != nil {
		return ours, rival, err
	}
	rival, err = tuned(rivalBatches, newStockFlightServer(rivalBatches))
	return ours, rival, err
}

// readyBatches makes each batch once, over the workload's own slices.
func readyBatches(data *workload.Numeric) *arrowSource {
	source := newArrowSource(data, byColumns)
	wrapper, made := source.maker, map[[2]int]arrow.RecordBatch{}
	source.maker = makerFunc(func(from, to int) arrow.RecordBatch {
		rows := [2]int{from, to}
		if made[rows] == nil {
			made[rows] = wrapper.batch(from, to)
		}
		made[rows].Retain()
		return made[rows]
	})
	return source
}

func setUpFlightRows(f *fixture) (ours, rival side, err error) {
	j := newJob(byRows, "numeric")
	data := j.workload.Data(f.sized(workloadRows))
	rate := func(c cost) sample {
		rows := float64(data.Len())
		return sample{rows / c.seconds, map[string]float64{"server_cpu_ns_per_row": c.cpuSeconds * 1e9 / rows}}
	}
	server, err := newFlightServer(j.handler(data))
	if err != nil {
		return ours, rival, err
	}
	if ours, _, err = fetchInChild(f, server, data, rate); err != nil {
		return ours, rival, err
	}
	source := newArrowSource(data, byRows)
	rival, fetch, err := fetchInChild(f, newStockFlightServer(source), data, rate)
	if err != nil {
		return ours, rival, err
	}
	return ours, rival, source.tune(f.plan, fetch)
}

func newFlightServer(handler sched.HandlerFunc) (grpcServer, error) {
	runner, err := sched.New(handler, sched.Config{})
	if err != nil {
		return nil, err
	}
	return node.NewGRPCServer(&flightserver.Service{Scheduler: runner})
}

func newStockFlightServer(source *arrowSource) *grpc.Server {
	server := grpc.NewServer(stockServerTuning()...)
	flight.RegisterFlightServiceServer(server, &flightService{source: source})
	return server
}

// fetchInChild starts server and its client. It returns the side, and the job that the side repeats.
func fetchInChild(f *fixture, server grpcServer, data workload.Data, figures func(cost) sample) (_ side, fetch func() error, err error) {
	const query = "rows"
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, nil, err
	}
	client, err := node.StartFetcher(f.ctx, conn.Target())
	if err != nil {
		return side{}, nil, err
	}
	f.cleanUp(func() { _ = client.Stop() })
	fetch = func() error {
		rows, err := client.Fetch(query)
		return cmp.Or(err, expectRows(int(rows), data.Len()))
	}
	return side{
		check: func() error {
			r, err := node.DoGet(f.ctx, conn, query)
			if err != nil {
				return err
			}
			return verifyBatches(r, data)
		},
		measure: func() (sample, error) {
			c, err := f.repeat(fetch)
			return figures(c), err
		},
	}, fetch, nil
}
