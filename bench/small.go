package main

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/bench/rowspb"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

const smallRows, smallInFlight = 10, 64

func smallComparisons() []comparison {
	return []comparison{{name: "small/tcp", unit: unit{symbol: "req/s"}, target: 2.2, setUp: setUpSmall}}
}

func setUpSmall(f *fixture) (ours, rival side, err error) {
	data := workload.NewNumeric(smallRows)
	if ours, err = smallTables(f, data); err != nil {
		return ours, rival, err
	}
	rival, err = smallMessages(f, data)
	return ours, rival, err
}

// smallSide keeps smallInFlight callers busy on one connection. Each reads every cell of every response.
func smallSide(f *fixture, want digest, newCaller func() func() (digest, error)) side {
	var callers [smallInFlight]func() (digest, error)
	for i := range callers {
		callers[i] = newCaller()
	}
	requests := f.sized(10_000)
	job := func() error {
		var calling errgroup.Group
		var made atomic.Int64
		for _, call := range callers {
			calling.Go(func() error {
				for made.Add(1) <= int64(requests) {
					if got, err := call(); err != nil || got != want {
						return errors.Join(err, got.expect(want))
					}
				}
				return nil
			})
		}
		return calling.Wait()
	}
	return side{check: job, measure: func() (sample, error) {
		c, err := f.repeat(job)
		return sample{float64(requests) / c.seconds, map[string]float64{
			"allocated_bytes": c.allocatedBytes / float64(requests), "allocations": c.allocations / float64(requests),
		}}, err
	}}
}

func smallTables(f *fixture, data *workload.Numeric) (side, error) {
	schema := data.Schema()
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return data.AppendRows(res.Rows(schema))
	}), sched.Config{})
	if err != nil {
		return side{}, err
	}
	server := &transport.Server{Scheduler: runner}
	address, err := f.serve(server.Serve)
	if err != nil {
		return side{}, err
	}
	client := &transport.Client{Address: address}
	f.cleanUp(func() { _, _ = client.Close(), server.Close() })
	return smallSide(f, digestOf(data), func() func() (digest, error) {
		reader := new(tableReader)
		return func() (digest, error) {
			table, err := client.Query(f.ctx, &sched.Request{Query: "numeric"})
			defer table.Release()
			if err != nil {
				return 0, err
			}
			return reader.digest(table)
		}
	}), nil
}

func smallMessages(f *fixture, data *workload.Numeric) (side, error) {
	method := grpc.MethodDesc{MethodName: stockMethod, Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		rows, response := make([]rowspb.Row, data.Len()), &rowspb.Response{Rows: make([]*rowspb.Row, data.Len())}
		for i := range rows {
			rows[i] = rowspb.Row{Quantity: data.Quantity[i], Id: data.ID[i], Price: data.Price[i], Account: data.Account[i], Discount: data.Discount[i], Score: data.Score[i]}
			response.Rows[i] = &rows[i]
		}
		return response, decode(new(rowspb.Request))
	}}
	// Stream workers spare each call a new goroutine and the growing of its stack.
	server := grpc.NewServer(append(stockServerTuning(), grpc.NumStreamWorkers(uint32(smallInFlight+runtime.GOMAXPROCS(0))))...)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: stockService, Methods: []grpc.MethodDesc{method}}, nil)
	conn, err := f.connectGRPC(server)
	if err != nil {
		return side{}, err
	}
	request := &rowspb.Request{Query: "numeric"}
	call := func() (d digest, err error) {
		var response rowspb.Response
		err = conn.Invoke(f.ctx, "/"+stockService+"/"+stockMethod, request, &response)
		for _, r := range response.GetRows() {
			d += digest(r.GetQuantity()) + digest(r.GetId()) + digest(r.GetAccount()) +
				digest(math.Float64bits(r.GetPrice())) + digest(math.Float32bits(r.GetDiscount())) + digest(math.Float64bits(r.GetScore()))
		}
		return d, err
	}
	return smallSide(f, digestOf(data), func() func() (digest, error) { return call }), nil
}
