// Package prommetrics exports a scheduler's figures to Prometheus: all of
// [gate.Stats], the pages in use, and the sizes and times of requests.
//
// Make a [Collector] with [New], register it, and give its Observe method to
// [sched.Config]. The gate's figures are read at each scrape (stats.go). Those of requests
// are counted as each one ends (requests.go).
//
// Label values come only from this package and from the node's own limits, so neither
// clients nor other nodes can add a series.
package prommetrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const prefix = "tablewire_"

// A Collector is the [prometheus.Collector] of one gate and the schedulers under
// it. To register several, tell them apart with [prometheus.WrapRegistererWith].
type Collector struct {
	stats    func() gate.Stats
	requests *requestMetrics
}

// New returns a collector that reads g at each scrape.
func New(g *gate.Gate) *Collector {
	return &Collector{stats: g.Stats, requests: newRequestMetrics()}
}

// NewForQueue returns a collector that reads q at each scrape, with its workers.
func NewForQueue[T any](q *gate.Queue[T]) *Collector {
	return &Collector{stats: q.Stats, requests: newRequestMetrics()}
}

// Observe counts a request. Give it to [sched.Config], or the metrics of
// requests stay at zero, and to [sched.Intake.OnRefusal], to count denials and
// bad requests too. It takes no lock.
//
// A request is counted when it has ended, so a long stream's bytes appear all at once. Work
// that uses the gate without a Runner, such as a gRPC export, appears only in the gate's
// metrics.
func (c *Collector) Observe(report sched.Report) { c.requests.observe(&report) }

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	// A gate may gain pools, groups and workloads later, so describe one that has everything.
	complete := gate.Stats{
		Priorities: make([]gate.PriorityStats, 1),
		Pools:      []gate.PoolStats{{Configured: true}},
		Workloads:  make([]gate.WorkloadStats, 1),
		ByGroup:    make([]gate.GroupStats, 1),
		Workers:    new(gate.WorkerStats),
		Cluster:    new(gate.ClusterStats),
	}
	c.collect(complete, func(m prometheus.Metric) { descs <- m.Desc() })
	for _, collector := range c.requests.collectors {
		collector.Describe(descs)
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.collect(c.stats(), func(m prometheus.Metric) { metrics <- m })
	for _, collector := range c.requests.collectors {
		collector.Collect(metrics)
	}
}

func (c *Collector) collect(stats gate.Stats, emit func(prometheus.Metric)) {
	out := output{emit: emit}
	out.gauge("pages_in_use", "Pages of 16 KiB that the whole process has taken and not released.", float64(databuffer.PagesInUse()))
	out.stats(stats)
}
