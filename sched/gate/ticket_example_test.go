package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/sched/gate"
)

// A request counts its memory on its ticket, and is refused more than its limits allow.
func ExampleTicket_Charge() {
	g, err := gate.New(gate.Config{Limits: gate.Limits{Memory: 1 << 20}})
	if err != nil {
		log.Fatal(err)
	}
	ticket, err := g.Acquire(context.Background(), gate.Request{})
	if err != nil {
		log.Fatal(err)
	}
	defer ticket.Release()

	const size = 600_000
	fmt.Println(ticket.Charge(size))
	defer ticket.Refund(size)

	if refusal, ok := errors.AsType[*gate.Error](ticket.Charge(size)); ok {
		fmt.Println(refusal.Kind, "-", refusal.Reason.Cause)
	}
	// Output:
	// <nil>
	// resource limit reached - node_memory
}

// A request that waits for something else, such as a database, lets another run meanwhile.
func ExampleTicket_Yield() {
	ctx := context.Background()
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1}})
	if err != nil {
		log.Fatal(err)
	}
	ticket, err := g.Acquire(ctx, gate.Request{})
	if err != nil {
		log.Fatal(err)
	}
	defer ticket.Release()

	err = ticket.Yield(ctx, func() error {
		fmt.Println("permits held while waiting:", g.Stats().Permits.Inbound)
		return nil
	})
	fmt.Println("and after:", g.Stats().Permits.Inbound, err)
	// Output:
	// permits held while waiting: 0
	// and after: 1 <nil>
}
