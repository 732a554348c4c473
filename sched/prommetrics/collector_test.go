package prommetrics

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func collectorOf(stats *gate.Stats) *Collector {
	return &Collector{stats: func() gate.Stats { return *stats }, requests: newRequestMetrics()}
}

// scrape returns each series, without the prefix, from a registry that checks Collect against Describe.
func scrape(t *testing.T, c *Collector) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(c))
	families, err := registry.Gather()
	require.NoError(t, err)
	all := make(map[string]float64)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), prefix)
			for _, label := range m.GetLabel() {
				name += " " + label.GetName() + "=" + label.GetValue()
			}
			h := m.GetHistogram()
			if h == nil {
				all[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
				continue
			}
			all[name+" count"], all[name+" sum"] = float64(h.GetSampleCount()), h.GetSampleSum()
			for _, b := range h.GetBucket() {
				all[fmt.Sprint(name, " le=", b.GetUpperBound())] = float64(b.GetCumulativeCount())
			}
		}
	}
	return all
}

// leaves visits each plain field under v, and gives empty slices and pointers an element.
func leaves(v reflect.Value, path string, visit func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			leaves(value, path+"."+field.Name, visit)
		}
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		leaves(v.Index(0), path, visit)
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		leaves(v.Elem(), path, visit)
	default:
		visit(path, v)
	}
}

func completeStats() *gate.Stats {
	stats := new(gate.Stats)
	leaves(reflect.ValueOf(stats), "", func(string, reflect.Value) {})
	stats.Pools[0].Configured = true
	return stats
}

func TestEveryFigureOfStatsIsExported(t *testing.T) {
	// Other nodes choose an entry's names, so entries are only counted. Their usage is in Pools.Cluster.
	summed := []string{"Key.Pool", "Key.Node", "Incarnation", "Sequence", "Deleted", "Turn", "Blocked",
		"Usage.Running", "Usage.Queued", "Usage.EstimatedBytes", "Usage.ActualBytes", "Usage.InUseBytes"}
	stats := completeStats()
	c := collectorOf(stats)
	before := scrape(t, c)
	leaves(reflect.ValueOf(stats), "", func(path string, v reflect.Value) {
		if slices.Contains(summed, strings.TrimPrefix(path, ".Cluster.Entries.")) {
			return
		}
		old := reflect.ValueOf(v.Interface())
		defer v.Set(old)
		switch {
		case v.CanInt():
			v.SetInt(1)
		case v.CanUint():
			v.SetUint(1)
		case v.Kind() == reflect.Bool:
			v.SetBool(!v.Bool())
		default:
			v.SetString("changed")
		}
		assert.False(t, reflect.DeepEqual(before, scrape(t, c)), "Stats%s changes no metric", path)
	})
	assert.Equal(t, before, scrape(t, c), "metrics change by themselves, so the test shows nothing")
}

func TestNamesPassLintAndAreDocumented(t *testing.T) {
	c := collectorOf(completeStats())
	problems, err := testutil.CollectAndLint(c)
	require.NoError(t, err)
	assert.Empty(t, problems)

	manual, err := os.ReadFile("../../docs/metrics.md")
	require.NoError(t, err)
	for series := range scrape(t, c) {
		name, _, _ := strings.Cut(series, " ")
		require.True(t, strings.Contains(string(manual), "`"+name+"`"), "%s is not in the manual", name)
	}
}

func TestOtherNodesAddNoSeries(t *testing.T) {
	withPeers := func(n int) map[string]float64 {
		stats := completeStats()
		stats.Pools[0].Name, stats.Pools[0].MaxRunning, stats.Cluster.Entries = "bad\xff", -1, nil
		stats.Cluster.Peers = nil
		for i := range n {
			name := fmt.Sprint("\xff", i)
			stats.Pools = append(stats.Pools, gate.PoolStats{Name: name, Cluster: gate.Usage{Running: 2, InUseBytes: 1 << 59}})
			stats.Cluster.Entries = append(stats.Cluster.Entries, gate.Entry{Key: gate.Key{Pool: name, Node: fmt.Sprint(i / 2)}})
		}
		return scrape(t, collectorOf(stats))
	}
	got := withPeers(100)
	assert.Len(t, got, len(withPeers(1)))
	assert.EqualValues(t, 200, got["cluster_pool_running_requests pool="])
	assert.EqualValues(t, 100.0*(1<<59), got["cluster_pool_memory_in_use_bytes pool="])
	assert.EqualValues(t, 50, got["cluster_peers"])
	assert.Equal(t, math.Inf(1), got[`pool_running_limit pool="bad\xff"`])
}

func TestClientsAddNoSeries(t *testing.T) {
	g, err := gate.New(gate.Config{Policy: gate.Workload, Limits: gate.Limits{Workloads: gate.Workloads{Collect: true}}})
	require.NoError(t, err)
	c := New(g)
	r, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
		return errors.New(req.Query + ": wrong")
	}), sched.Config{Gate: g, Observe: c.Observe})
	require.NoError(t, err)
	before := scrape(t, c)
	for i := range 20 {
		name := fmt.Sprint("name", i)
		for _, req := range []sched.Request{{Pool: name}, {Query: name, Group: name, Workload: name}, {Priority: sched.Priority(2 + i)}} {
			_, err := r.Process(t.Context(), &req)
			require.Error(t, err)
		}
	}
	got := scrape(t, c)
	assert.Len(t, got, len(before))
	assert.EqualValues(t, 20, got["requests_total outcome=rejected priority=normal"])
	assert.EqualValues(t, 20, got["requests_total outcome=failed priority=normal"])
	assert.EqualValues(t, 20, got["pool_admitted_total pool=default"])
	assert.EqualValues(t, 40, got["gate_failures_total reason=rejected"])
}

func TestReportsAndPages(t *testing.T) {
	c, low := collectorOf(new(gate.Stats)), &sched.Request{Priority: sched.Low}
	c.Observe(sched.Report{
		Request: low, Begun: true, Served: true, ResponseBytes: 1000, SentBytes: 1000,
		Waiting: time.Second, Building: 2 * time.Second, Sending: 3 * time.Second,
	})
	c.Observe(sched.Report{Request: low, Begun: true, Served: true, ResponseBytes: 500, SentBytes: 30, Dropped: true})
	c.Observe(sched.Report{Request: low, Begun: true, ResponseBytes: 200, Err: errors.New("a shard is away")})
	c.Observe(sched.Report{Request: low, Served: true, SentBytes: 4, Err: sched.ErrQueueTimeout, Waiting: 4 * time.Second})
	var w databuffer.Writer
	defer w.Release()
	_, err := w.Write(make([]byte, 2*databuffer.PageSize))
	require.NoError(t, err)
	assert.Subset(t, scrape(t, c), map[string]float64{
		"requests_total outcome=ok priority=low":            1,
		"requests_total outcome=dropped priority=low":       1,
		"requests_total outcome=partial priority=low":       1,
		"requests_total outcome=queue_timeout priority=low": 1,
		"sent_bytes_total priority=low":                     1034,
		"response_size_bytes priority=low count":            3,
		"response_size_bytes priority=low sum":              1700,
		"request_wait_seconds priority=low sum":             5,
		"request_build_seconds priority=low count":          3,
		"request_build_seconds priority=low sum":            2,
		"request_send_seconds priority=low count":           2,
		"request_send_seconds priority=low sum":             3,
		"pages_in_use":                                      2,
	})
}

// BenchmarkEmptyRequest shows what observing adds to the least that a request can do.
func BenchmarkEmptyRequest(b *testing.B) {
	g, err := gate.New(gate.Config{})
	require.NoError(b, err)
	handler := sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil })
	for name, observe := range map[string]func(sched.Report){"plain": nil, "observed": New(g).Observe} {
		r, err := sched.New(handler, sched.Config{Gate: g, Observe: observe})
		require.NoError(b, err)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for req := new(sched.Request); b.Loop(); {
				answer, err := r.Process(b.Context(), req)
				answer.Release()
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestIdlePeersAreCounted(t *testing.T) {
	cluster := &gate.ClusterStats{Peers: []string{"busy", "idle"}, Entries: []gate.Entry{{Key: gate.Key{Node: "busy"}}}}
	assert.EqualValues(t, 2, scrape(t, collectorOf(&gate.Stats{Cluster: cluster}))["cluster_peers"])
}

func TestOnlyConfiguredGroupsBecomeLabels(t *testing.T) {
	_, err := gate.New(gate.Config{Limits: gate.Limits{Groups: map[string]gate.GroupLimits{"": {}}}})
	require.Error(t, err, "it would have the label of the rest")

	g, err := gate.New(gate.Config{Limits: gate.Limits{Groups: map[string]gate.GroupLimits{"other": {Weight: 7}}}})
	require.NoError(t, err)
	for _, group := range []string{"other", "stranger", ""} {
		ticket, err := g.Acquire(t.Context(), gate.Request{Group: group})
		require.NoError(t, err)
		ticket.Release()
	}
	got := scrape(t, New(g))
	assert.Subset(t, got, map[string]float64{"group_weight group=other": 7, "group_granted_total group=other": 1, "group_granted_total group=": 2})
	assert.NotContains(t, got, "group_granted_total group=stranger")
	assert.NotContains(t, got, "queue_workers state=busy")
}

func TestAQueueIsCollected(t *testing.T) {
	q, err := gate.NewQueue(gate.Config{}, func(string, error) {})
	require.NoError(t, err)
	defer q.Close()
	require.NoError(t, q.Publish(t.Context(), gate.Request{}, "job"))
	assert.Subset(t, scrape(t, NewForQueue(q)), map[string]float64{"group_waiting_requests group=": 1, "queue_workers state=busy": 0})
}
