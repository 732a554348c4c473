package prommetrics

import (
	"context"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// The outcomes that are not an error's reason word, and the word for errors of no known kind.
const (
	outcomeOK      = "ok"
	outcomePartial = "partial"
	outcomeDropped = "dropped"
	outcomeFailed  = "failed"
)

type requestMetrics struct {
	collectors []prometheus.Collector
	byPriority [sched.High - sched.Low + 1]series
}

// series holds one priority's metrics. They are looked up in advance, because a lookup
// takes a lock, and so that each is exported as zero before its first request.
type series struct {
	outcomes                         map[string]prometheus.Counter
	sent                             prometheus.Counter
	size, waiting, building, sending prometheus.Observer
}

func newRequestMetrics() *requestMetrics {
	m := new(requestMetrics)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
		m.collectors = append(m.collectors, vec)
		return vec
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, []string{"priority"})
		m.collectors = append(m.collectors, vec)
		return vec
	}
	seconds := []float64{.0001, .00025, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
	var (
		requests = counter("requests_total", "Requests that have ended.", "priority", "outcome")
		sent     = counter("sent_bytes_total", "Bytes of tables that connections took, for requests that have ended.", "priority")
		size     = histogram("response_size_bytes", "Size of serialized results, summed over a stream's blocks.", prometheus.ExponentialBuckets(256, 4, 14))
		waiting  = histogram("request_wait_seconds", "Time until the handler was called, or the request failed without it.", seconds)
		building = histogram("request_build_seconds", "Time in the handler, apart from waits for a stream's reader.", seconds)
		sending  = histogram("request_send_seconds", "Time waiting for the reader, until the last byte was written or dropped.", seconds)
	)
	for p := sched.Low; p <= sched.High; p++ {
		name := p.String()
		s := series{
			make(map[string]prometheus.Counter), sent.WithLabelValues(name),
			size.WithLabelValues(name), waiting.WithLabelValues(name), building.WithLabelValues(name), sending.WithLabelValues(name),
		}
		for _, outcome := range outcomes() {
			s.outcomes[outcome] = requests.WithLabelValues(name, outcome)
		}
		m.byPriority[p-sched.Low] = s
	}
	return m
}

func (m *requestMetrics) observe(r *sched.Report) {
	s := &m.byPriority[min(max(r.Request.Priority, sched.Low), sched.High)-sched.Low]
	// A server's own refusals were never queued, and a flood of them would hide the real waits.
	if refused := r.Served && !r.Begun && r.Waiting == 0; !refused {
		s.waiting.Observe(r.Waiting.Seconds())
	}
	if r.Begun {
		s.building.Observe(r.Building.Seconds())
	}
	if r.Begun && (r.Served || r.Request.Sink != nil) {
		s.sending.Observe(r.Sending.Seconds())
	}
	if r.ResponseBytes > 0 {
		s.size.Observe(float64(r.ResponseBytes))
	}
	s.sent.Add(float64(r.SentBytes))
	count, known := s.outcomes[outcomeOf(r)]
	if !known {
		count = s.outcomes[outcomeFailed]
	}
	count.Inc()
}

func outcomeOf(r *sched.Report) string {
	switch {
	case r.Err != nil && r.ResponseBytes == 0:
		return reasonWord(r.Err)
	case r.Dropped:
		return outcomeDropped
	case r.Err != nil:
		return outcomePartial
	default:
		return outcomeOK
	}
}

func outcomes() []string {
	all := []string{outcomeOK, outcomePartial, outcomeDropped, outcomeFailed}
	for _, err := range []error{
		sched.ErrClosed, sched.ErrOverloaded, sched.ErrQueueTimeout, sched.ErrResourceLimit, sched.ErrRejected,
		sched.ErrStaleEpoch, sched.ErrWouldDeadlock, sched.ErrBadRequest, sched.ErrDenied, sched.ErrInternal,
		databuffer.ErrOverBudget, datatable.ErrTooLarge, context.DeadlineExceeded, context.Canceled,
	} {
		all = append(all, reasonWord(err))
	}
	return all
}

func reasonWord(err error) string {
	word, _, _ := strings.Cut(sched.ExceptionFor(err).Message, ": ")
	return word
}
