package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/sched/gate"
)

func ExampleQueue() {
	ctx := context.Background()
	queue, err := gate.NewQueue(gate.Config{Policy: gate.RoundRobin}, func(job string, err error) {
		fmt.Println("dropped", job, "at shutdown:", errors.Is(err, gate.ErrClosed))
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range []struct{ tenant, name string }{
		{"acme", "January"}, {"acme", "February"}, {"acme", "March"}, {"zenith", "audit"},
	} {
		if err := queue.Publish(ctx, gate.Request{Group: job.tenant}, job.name); err != nil {
			log.Fatal(err)
		}
	}

	for range 3 {
		job, err := queue.Receive(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("ran", job.Work)
		job.Ticket.Release()
	}
	queue.Close()
	if err := queue.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ran January
	// ran audit
	// ran February
	// dropped March at shutdown: true
}
