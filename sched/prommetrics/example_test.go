package prommetrics_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/sched/prommetrics"
)

func Example() {
	g, err := gate.New(gate.Config{})
	check(err)
	metrics := prommetrics.New(g)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)
	handler := sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil })
	s, err := sched.New(handler, sched.Config{Gate: g, Observe: metrics.Observe})
	check(err)

	answer, err := s.Process(context.Background(), &sched.Request{Priority: sched.High})
	check(err)
	answer.Release()

	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.Contains(line, `outcome="ok"`) {
			fmt.Print(line)
		}
	}
	// Output:
	// tablewire_requests_total{outcome="ok",priority="high"} 1
	// tablewire_requests_total{outcome="ok",priority="low"} 0
	// tablewire_requests_total{outcome="ok",priority="normal"} 0
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
