package conformance

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

// An event is something that a soak counts. A fault counts only if it took effect.
type event string

const (
	answeredWhole    event = "answered whole"
	answeredStreamed event = "answered as a stream"

	cancelled      event = "cancelled"
	leftLoop       event = "left its loop"
	deadlinePassed event = "context's deadline"
	timedOut       event = "request's timeout"
	disconnected   event = "disconnected"
	panicked       event = "handler panicked"
	handlerFailed  event = "handler failed"
	wroteLate      event = "left a late writer"
	tooLarge       event = "too large"
	outOfMemory    event = "out of memory"
	overloaded     event = "queue full"
	queueTimedOut  event = "queue timeout"
	rejected       event = "pool gone"
	stallCutOff    event = "stalled and cut off"
	// refusedEarly is a request that could not have met its deadline. Only a busy machine has any.
	refusedEarly event = "refused early"
	// machineLagged is a prompt reader cut off because the machine held it up. It must be rare.
	machineLagged event = "cut off by lag"

	// Only gRPC compresses.
	answeredGzip event = "answered with gzip"
	stalledGzip  event = "stalled with gzip"

	stallResumed  event = "stall: resumed"
	stallShed     event = "stall: shed"
	stallTimedOut event = "stall: write timeout"
)

// requiredEvents must each happen on every transport.
var requiredEvents = []event{
	answeredWhole, answeredStreamed, byRows, byYielding, byParallel, byCache, byProxy,
	cancelled, leftLoop, deadlinePassed, timedOut, disconnected, panicked, handlerFailed, wroteLate,
	tooLarge, outOfMemory, overloaded, queueTimedOut, rejected,
	stallCutOff, stallResumed, stallShed, stallTimedOut,
}

// grpcEvents must each happen on gRPC.
var grpcEvents = []event{answeredGzip, stalledGzip}

// A ledger holds both ends' accounts of every request of a soak.
type ledger struct {
	mu          sync.Mutex
	entries     []ledgerEntry // by request id, less one
	counts      map[event]map[string]int
	watchers    map[int64]chan sched.Report
	lastLag     time.Time
	rows, bytes int64
}

type ledgerEntry struct {
	submissions, reports, outcomes uint8
	built, answered                bool // in full, say the server and the client
}

func newLedger() *ledger {
	return &ledger{counts: make(map[event]map[string]int), watchers: make(map[int64]chan sched.Report)}
}

// open returns the id of a new request.
func (l *ledger) open() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, ledgerEntry{})
	return int64(len(l.entries))
}

// update calls change under the lock.
func (l *ledger) update(id int64, change func(*ledgerEntry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.entries[id-1])
}

func (l *ledger) watch(id int64) <-chan sched.Report {
	report := make(chan sched.Report, 1)
	l.update(id, func(*ledgerEntry) { l.watchers[id] = report })
	return report
}

func (l *ledger) reported(report sched.Report) {
	id := report.Request.ID
	l.update(id, func(e *ledgerEntry) {
		e.reports++
		e.built = report.Err == nil
		if isLag(report) {
			l.lastLag = time.Now()
		}
		if watcher, ok := l.watchers[id]; ok {
			watcher <- report
			delete(l.watchers, id)
		}
	})
}

func (l *ledger) received(id int64, got *verifier, err error) {
	l.update(id, func(e *ledgerEntry) {
		e.outcomes++
		e.answered = err == nil
		l.rows += got.rows
		l.bytes += got.bytes
	})
}

func (l *ledger) wasAnswered(id int64) (answered bool) {
	l.update(id, func(e *ledgerEntry) { answered = e.answered })
	return answered
}

// awaitLag reports whether a server has seen lag since then. Its report may trail the client's error.
func (l *ledger) awaitLag(since time.Time) bool {
	return holdsWithin(soakWriteTimeout, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.lastLag.After(since)
	})
}

func (l *ledger) count(lane string, e event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts[e] == nil {
		l.counts[e] = make(map[string]int)
	}
	l.counts[e][lane]++
}

func (l *ledger) counted(lane string, e event) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[e][lane]
}

func (l *ledger) total(e event) (sum int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range l.counts[e] {
		sum += n
	}
	return sum
}

func (l *ledger) unseen() (missing []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range requiredEvents {
		for _, tr := range transports {
			// The gate refuses a transport memory only about once a minute, so a short soak asks that of any one.
			if l.counts[e][tr.name] == 0 && (e != outOfMemory || *soakTime >= 5*time.Minute || len(l.counts[e]) == 0) {
				missing = append(missing, fmt.Sprintf("%s on %s", e, tr.name))
			}
		}
	}
	for _, e := range grpcEvents {
		if l.counts[e]["grpc"] == 0 {
			missing = append(missing, fmt.Sprintf("%s on grpc", e))
		}
	}
	return missing
}

func (l *ledger) summary() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var text strings.Builder
	fmt.Fprintf(&text, "%d requests; %d rows and %d MiB checked\n%24s", len(l.entries), l.rows, l.bytes>>20, "")
	for _, tr := range transports {
		fmt.Fprintf(&text, "%8s", tr.name)
	}
	for _, e := range slices.Concat(requiredEvents, grpcEvents, []event{refusedEarly, machineLagged}) {
		fmt.Fprintf(&text, "\n%-24s", e)
		for _, tr := range transports {
			fmt.Fprintf(&text, "%8d", l.counts[e][tr.name])
		}
	}
	return text.String()
}

// audit checks that each request ran at most once, ended once at each end that
// saw it, and was answered only if the server says that it succeeded.
func (l *ledger) audit(t *testing.T) {
	var all []ledgerEntry
	holdsWithin(patience, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		all = slices.Clone(l.entries)
		return !slices.ContainsFunc(all, func(e ledgerEntry) bool { return e.reports < e.submissions })
	})
	for i, e := range all {
		sound := e.outcomes == 1 && e.submissions <= 1 && e.reports == e.submissions && (e.built || !e.answered)
		require.True(t, sound, "request %d: %+v", i+1, e)
	}
	assert.LessOrEqual(t, l.total(machineLagged), len(all)/100, "too many prompt readers were cut off")
}
