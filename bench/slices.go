package main

import (
	"context"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

// sliceComparisons set a stream against the same stream without time slices.
func sliceComparisons() (all []comparison) {
	for _, style := range []style{byRows, byColumns} {
		all = append(all, comparison{name: "slices/" + string(style), unit: nanosecondsPerRow, target: 0.97, setUp: newJob(style, "numeric").setUpSlices})
	}
	return all
}

func (j job) setUpSlices(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	if ours, err = j.streamTables(f, data, j.handler(data)); err != nil {
		return ours, rival, err
	}
	rival, err = j.streamTables(f, data, j.unslicedHandler(data))
	return ours, rival, err
}

// unslicedHandler gives its builder the request's account, but not its time slices.
func (j job) unslicedHandler(data workload.Data) sched.HandlerFunc {
	return func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return j.build(databuffer.WithAccount(context.Background(), res.Ticket()), data, false, func(block *databuffer.Buffer) error {
			return visitBuffer(block, res.Table)
		})
	}
}
