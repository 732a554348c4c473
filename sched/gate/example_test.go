package gate_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/tablewire/tablewire/sched/gate"
)

// A gate can guard any work, such as an HTTP handler.
func Example() {
	g, err := gate.New(gate.Config{Limits: gate.Limits{
		Pools: map[string]gate.Pool{"reports": {MaxRunning: new(1), MaxQueued: new(0)}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	report := func(w http.ResponseWriter, r *http.Request) {
		ticket, err := g.Acquire(r.Context(), gate.Request{Pool: "reports"})
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer ticket.Release()
		fmt.Fprintln(w, "the report")
	}
	get := func() {
		w := httptest.NewRecorder()
		report(w, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/report", nil))
		fmt.Print(w.Code, " ", w.Body)
	}

	other, err := g.Acquire(context.Background(), gate.Request{Pool: "reports"})
	if err != nil {
		log.Fatal(err)
	}
	get()
	other.Release()
	get()
	// Output:
	// 503 overloaded: pool "reports" has 0 waiting, limit 0
	// 200 the report
}

func ExampleGate_Submit() {
	ctx := context.Background()
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1}})
	if err != nil {
		log.Fatal(err)
	}
	onlyPermit, err := g.Acquire(ctx, gate.Request{})
	if err != nil {
		log.Fatal(err)
	}
	for _, priority := range []gate.Priority{gate.Low, gate.Normal, gate.High} {
		g.Submit(ctx, gate.Request{Priority: priority}, func(context.Context, gate.Ticket) error {
			fmt.Println("running", priority)
			return nil
		}, func(_ context.Context, err error) {
			if err != nil {
				fmt.Println(priority, "failed:", err)
			}
		})
	}
	onlyPermit.Release()
	if err := g.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// running high
	// running normal
	// running low
}
