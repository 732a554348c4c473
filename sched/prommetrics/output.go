package prommetrics

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
)

// An output emits figures under a set of labels.
type output struct {
	emit          func(prometheus.Metric)
	names, values []string
}

func (o output) with(name, value string) output {
	if !utf8.ValidString(value) {
		value = strconv.Quote(value) // or the whole scrape would fail
	}
	return output{o.emit, append(slices.Clip(o.names), name), append(slices.Clip(o.values), value)}
}

func (o output) desc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, o.names, nil)
}

func (o output) gauge(name, help string, value float64) {
	o.emit(prometheus.MustNewConstMetric(o.desc(name, help), prometheus.GaugeValue, value, o.values...))
}

func (o output) counter(name, help string, value float64) {
	o.emit(prometheus.MustNewConstMetric(o.desc(name, help), prometheus.CounterValue, value, o.values...))
}

// limit turns the gate's -1 for "no limit" into infinity, so that a dashboard can always
// divide use by limit.
func limit[T int | int64](n T) float64 {
	if n < 0 {
		return math.Inf(1)
	}
	return float64(n)
}

// budget is limit for figures where zero means none.
func budget(n float64) float64 {
	if n == 0 {
		return math.Inf(1)
	}
	return n
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
