package sched

import (
	"time"

	"github.com/tablewire/tablewire/internal/delivery"
)

// A Report tells [Config.Observe] how one request went. Its three times do not
// overlap, and together cover the request from its submission to its end.
type Report struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Request must not be changed. Clients choose the names in it.
	Request *Request
	// Err is what the future gave. A partial result has both an error and ResponseBytes.
	Err error
	// Begun is false if the handler was never called.
	Begun bool
	// ResponseBytes is the size of the serialized result, summed over the
	// blocks of a stream. It is zero if the request failed outright.
	ResponseBytes int64

	// Waiting is the time before the handler was called.
	Waiting time.Duration
	// Building is the handler's time, apart from its waits for a stream's reader.
	Building time.Duration
	// Sending is those waits, and then the time until the last byte was written or dropped.
	Sending time.Duration

	// Served is set if the request came through one of this module's servers.
	// The fields below are zero otherwise.
	Served bool
	// SentBytes is how much of the answer's tables, an error's included, the
	// connection took. gRPC counts only the messages that it took whole, and
	// unless it writes with writev, it has taken those that are still in its buffer.
	SentBytes int64
	// Dropped is set if some of the answer was never written.
	Dropped bool
}

// A meter times one request. A nil meter does nothing, and reads no clock.
type meter struct {
	report Report
	mark   time.Time
}

func newMeter(config *Config, req *Request) *meter {
	if config.Observe == nil {
		return nil
	}
	return &meter{report: Report{Request: req}, mark: time.Now()}
}

// lap returns the time since the last lap.
func (m *meter) lap() time.Duration {
	elapsed := time.Since(m.mark)
	m.mark = m.mark.Add(elapsed)
	return elapsed
}

func (m *meter) begin() {
	if m != nil {
		m.report.Begun, m.report.Waiting = true, m.lap()
	}
}

// addStream notes what went to a sink, which must be idle.
func (m *meter) addStream(s *stream) {
	if m != nil && s != nil {
		m.report.ResponseBytes, m.report.Sending = s.sent, s.blocked.elapsed()
	}
}

// end reports t now or, if a server has yet to send its answer, after that.
func (m *meter) end(t *task, err error) {
	if m == nil {
		return
	}
	r, config := &m.report, &t.runner.config
	r.Err = err
	if r.Begun {
		r.Building = m.lap() - r.Sending
	} else {
		r.Waiting = m.lap()
	}
	if t.table == nil {
		r.ResponseBytes = 0
	} else {
		r.ResponseBytes += int64(t.table.Len())
	}
	if t.route == nil {
		config.observe(r)
		return
	}
	t.route.OnEnd(func(receipt delivery.Receipt) {
		r.Served, r.SentBytes, r.Dropped = true, receipt.Bytes, receipt.Dropped
		r.Sending += m.lap()
		config.observe(r)
	})
}

func (c *Config) observe(r *Report) {
	var logged error
	defer c.recoverTo(&logged, r.Request)
	c.Observe(*r)
}
