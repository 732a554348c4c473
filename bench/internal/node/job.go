package node

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/columnar"
	"github.com/tablewire/tablewire/sched"
)

// RowBytes is the size of a job's rows.
const RowBytes = 16

// Endless is more rows than any run takes.
const Endless = math.MaxInt64

// A Job is a query that computes rows.
type Job struct {
	// Name is one word, under which its rows are counted.
	Name string
	Rows int64
	// Steps is the arithmetic done for each row. See [StepsFor].
	Steps int
	// Unsliced builds the rows out of the scheduler's sight, so they reach no checks.
	Unsliced bool
}

// Query returns the text that asks for j.
func (j Job) Query() string { return fmt.Sprint(j.Name, " ", j.Rows, j.Steps, j.Unsliced) }

func parseJob(query string) (j Job, err error) {
	_, err = fmt.Sscan(query, &j.Name, &j.Rows, &j.Steps, &j.Unsliced)
	return j, err
}

// compute is a chain of steps that cannot overlap, so its time does not depend on the code around it.
func compute(x uint64, steps int) uint64 {
	for range steps {
		x = x*6364136223846793005 ^ x>>29
	}
	return x
}

var sink atomic.Uint64

func spin() {
	for {
		sink.Store(compute(sink.Load()|1, 1000))
	}
}

// StepsFor returns about how many steps take the given time on this machine.
func StepsFor(d time.Duration) int { return int(d * trialSteps / trialTime()) }

const trialSteps = 1 << 20

// trialTime is taken once, so that the two sides of a comparison do the same work.
var trialTime = sync.OnceValue(func() time.Duration {
	least := time.Hour
	for range 5 {
		start := time.Now()
		sink.Store(compute(1, trialSteps))
		least = min(least, time.Since(start))
	}
	return least
})

// A worker does jobs, and counts their rows.
type worker struct {
	mu   sync.Mutex
	rows map[string]*atomic.Int64
}

func (w *worker) counter(name string) *atomic.Int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.rows == nil {
		w.rows = map[string]*atomic.Int64{}
	}
	if w.rows[name] == nil {
		w.rows[name] = new(atomic.Int64)
	}
	return w.rows[name]
}

func (w *worker) progress() map[string]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	rows := map[string]int64{}
	for name, count := range w.rows {
		rows[name] = count.Load()
	}
	return rows
}

// countEvery keeps the counting from slowing the rows.
const countEvery = 64

var schema = datatable.Schema{{Name: "id", Type: datatable.TypeLong}, {Name: "hash", Type: datatable.TypeLong}}

// Handle implements [sched.Handler].
func (w *worker) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	job, err := parseJob(req.Query)
	if err != nil {
		return err
	}
	if job.Unsliced {
		return w.buildUnsliced(ctx, job, req.Sink != nil, res)
	}
	return w.build(job, res.Rows(schema))
}

// build knows nothing of scheduling.
func (w *worker) build(job Job, rows *datatable.Builder) error {
	count, hash := w.counter(job.Name), uint64(1)
	for id := range job.Rows {
		hash = compute(hash, job.Steps)
		rows.Long(id)
		rows.Long(int64(hash))
		if err := rows.EndRow(); err != nil {
			return err
		}
		if id%countEvery == 0 {
			count.Add(countEvery)
		}
	}
	return nil
}

// buildUnsliced gives the builder the request's account, lifetime and Arrow's layout, but not its time slices.
func (w *worker) buildUnsliced(ctx context.Context, job Job, streams bool, res *sched.Result) error {
	bare, cancel := context.WithCancel(databuffer.WithAccount(context.Background(), res.Ticket()))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	add := func(block *databuffer.Buffer) error {
		defer block.Release()
		table, err := datatable.Decode(block)
		if err != nil {
			return err
		}
		defer table.Release()
		return res.Table(table)
	}
	var options datatable.Options
	if streams {
		options.Emit = add
		bare = columnar.WithOffer(bare, datatable.DefaultBlockBytes, func(block *columnar.Block) (bool, error) { return res.Offer(block) })
	}
	rows := datatable.NewBuilder(bare, schema, options)
	defer rows.Release()
	if err := w.build(job, rows); err != nil {
		return err
	}
	last, err := rows.Finish()
	if err != nil {
		return err
	}
	return add(last)
}
