package gate

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	rigCores       = 16
	mib      int64 = 1 << 20
)

// A rig drives a gate on a fake clock. Each of its steps returns once all that follows from it has happened.
type rig struct {
	*Gate
	t    *testing.T
	jobs []*job

	startedMu sync.Mutex
	started   []string
}

// withRig runs test, ends the jobs that it leaves, and checks that nothing is still counted.
func withRig(t *testing.T, config Config, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		g, err := newGate(config, rigCores, usePermits)
		require.NoError(t, err)
		g.joinCluster()
		r := &rig{Gate: g, t: t}
		defer r.tearDown()
		test(t, r)
	})
}

func withLimits(t *testing.T, limits Limits, test func(*testing.T, *rig)) {
	withRig(t, Config{Limits: limits}, test)
}

// underEveryPolicy has enough workers that a few narrow requests never meet the worker limits.
func underEveryPolicy(t *testing.T, limits Limits, test func(*testing.T, *rig)) {
	limits.Workers.Count = 2 * rigCores
	for _, policy := range Policies() {
		limits.Workloads.Collect = policy == Workload
		t.Run(string(policy), func(t *testing.T) { withRig(t, Config{Policy: policy, Limits: limits}, test) })
	}
}

func defaultPoolOf(p Pool) map[string]Pool { return map[string]Pool{DefaultPool: p} }

func (r *rig) tearDown() {
	for _, j := range r.jobs {
		j.abandon()
		j.letReturn()
	}
	synctest.Wait()
	for _, j := range r.jobs {
		j.ticket.Refund(noByteLimit)
		assert.Equal(r.t, 1, j.outcomes, "outcomes of %q", j.label)
	}
	r.pass(idlePeriods * r.config.TokenPeriod)

	s := r.Stats()
	assert.Equal(r.t, PermitStats{Limit: s.Permits.Limit, CallbackReserve: s.Permits.CallbackReserve}, s.Permits)
	assert.Equal(r.t, MemoryStats{LimitBytes: s.Memory.LimitBytes}, s.Memory)
	assert.Zero(r.t, s.Groups, "groups")
	for _, p := range s.Priorities {
		assert.Zero(r.t, p.Waiting, "waiting at %v", p.Priority)
	}
	for _, p := range s.Pools {
		assert.Zero(r.t, p.Local, "use of pool %s", p.Name)
		assert.Equal(r.t, p.Admitted, p.Completed, "completed in pool %s", p.Name)
		assert.Equal(r.t, p.Queued, p.Dequeued+p.TimedOut+p.Cancelled+p.Removed, "queued in pool %s", p.Name)
	}
	assert.Zero(r.t, r.entries.Len(), "entries")
	assert.Zero(r.t, r.entries.live, "live entries")
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) setLimits(limits Limits) {
	require.NoError(r.t, r.SetLimits(limits))
	synctest.Wait()
}

func (r *rig) pool(name string) PoolStats {
	pools := r.Stats().Pools
	return pools[slices.IndexFunc(pools, func(p PoolStats) bool { return p.Name == name })]
}

func (r *rig) acquire() Ticket {
	ticket, err := r.Acquire(r.t.Context(), Request{})
	require.NoError(r.t, err)
	return ticket
}

// A job is a submitted task that runs until it is told to return.
type job struct {
	rig                *rig
	label              string
	abandon, letReturn context.CancelFunc

	ticket   Ticket
	ctx      context.Context // nil until it starts
	err      error
	outcomes int
}

func (r *rig) submit(req Request) *job { return r.submitIn(r.t.Context(), req) }

func (r *rig) submitIn(ctx context.Context, req Request) *job {
	ctx, abandon := context.WithCancel(ctx)
	mayReturn, letReturn := context.WithCancel(context.Background())
	j := &job{rig: r, label: req.Label, abandon: abandon, letReturn: letReturn}
	r.jobs = append(r.jobs, j)
	r.Submit(ctx, req, func(ctx context.Context, ticket Ticket) error {
		j.ctx, j.ticket = ctx, ticket
		r.startedMu.Lock()
		r.started = append(r.started, j.label)
		r.startedMu.Unlock()
		<-mayReturn.Done()
		return nil
	}, func(_ context.Context, err error) {
		j.err = err
		j.outcomes++
	})
	synctest.Wait()
	return j
}

func (r *rig) submitMany(n int, req Request) (jobs []*job) {
	for range n {
		jobs = append(jobs, r.submit(req))
	}
	return jobs
}

// run submits a job that must start at once.
func (r *rig) run(req Request) *job {
	r.t.Helper()
	j := r.submit(req)
	j.requireRunning()
	return j
}

// drain finishes the running jobs one at a time, and returns the labels of those that start meanwhile.
func (r *rig) drain() []string {
	before := len(r.started)
	for {
		i := slices.IndexFunc(r.jobs, (*job).isRunning)
		if i < 0 {
			return r.started[before:]
		}
		r.jobs[i].finish()
	}
}

func (j *job) finish() {
	j.letReturn()
	synctest.Wait()
}

func (j *job) cancel() {
	j.abandon()
	synctest.Wait()
}

func (j *job) charge(bytes int64) {
	j.rig.t.Helper()
	require.NoError(j.rig.t, j.ticket.Charge(bytes))
	synctest.Wait()
}

func (j *job) refund(bytes int64) {
	j.ticket.Refund(bytes)
	synctest.Wait()
}

func (j *job) isRunning() bool { return j.ctx != nil && j.outcomes == 0 }

func (j *job) requireRunning() {
	j.rig.t.Helper()
	require.True(j.rig.t, j.isRunning(), "not running: error %v, among %+v", j.err, j.rig.Requests())
}

// requireWaiting looks at the newest waiter that has the job's label.
func (j *job) requireWaiting(cause Cause) (reason Reason) {
	j.rig.t.Helper()
	require.True(j.rig.t, j.ctx == nil && j.outcomes == 0, "not waiting: error %v", j.err)
	for _, info := range j.rig.Requests() {
		if info.State == StateWaiting && info.Label == j.label {
			reason = info.Reason
		}
	}
	require.Equal(j.rig.t, cause, reason.Cause)
	return reason
}

func (j *job) requireRefused(kind error, cause Cause) Error {
	j.rig.t.Helper()
	require.Nil(j.rig.t, j.ctx, "it started")
	return requireRefusal(j.rig.t, j.err, kind, cause)
}

func requireRefusal(t *testing.T, err, kind error, cause Cause) Error {
	t.Helper()
	var refused *Error
	require.ErrorIs(t, err, kind)
	require.ErrorAs(t, err, &refused)
	require.Equal(t, cause, refused.Reason.Cause)
	return *refused
}

// inBackground returns the outcome of call on a channel, once it has returned or blocked.
func inBackground(call func() error) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- call() }()
	synctest.Wait()
	return outcome
}

func requireBlocked(t *testing.T, outcome <-chan error) {
	t.Helper()
	synctest.Wait()
	require.Empty(t, outcome, "the call returned")
}

// requireReturned lets no time pass.
func requireReturned(t *testing.T, outcome <-chan error) error {
	t.Helper()
	synctest.Wait()
	require.Len(t, outcome, 1, "the call is blocked")
	return <-outcome
}

// A pausingContext calls pause inside one of its methods, which puts an event part-way through an admission.
type pausingContext struct {
	context.Context
	method string
	pause  func()
}

func (c pausingContext) in(method string) context.Context {
	if method == c.method {
		c.pause()
	}
	return c.Context
}

func (c pausingContext) Err() error            { return c.in("Err").Err() }
func (c pausingContext) Value(key any) any     { return c.in("Value").Value(key) }
func (c pausingContext) Done() <-chan struct{} { return c.in("Done").Done() }

// A silentContext ends without telling anyone, so that only the check at the grant can notice.
type silentContext struct{ context.Context }

func (silentContext) Done() <-chan struct{} { return nil }

func doNothing(context.Context, Ticket) error { return nil }
