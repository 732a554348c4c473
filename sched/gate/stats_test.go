package gate

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryQueuedRequestIsAccountedFor(t *testing.T) {
	limits := Limits{Permits: 1, Pools: defaultPoolOf(Pool{MaxQueued: new(2), QueueTimeout: new(10 * time.Second)})}
	underEveryPolicy(t, limits, func(t *testing.T, r *rig) {
		holder := r.run(Request{})
		r.submit(Request{})
		r.pass(10 * time.Second) // times out
		r.submit(Request{}).cancel()
		r.submitMany(3, Request{Priority: Low}) // one is refused
		r.submit(Request{Priority: High})       // and one displaced
		r.pass(time.Second)
		holder.finish()

		p := r.pool(DefaultPool)
		assert.Equal(t, PoolCounters{
			Arrived: 7, Admitted: 2, Completed: 1, Rejected: 1,
			Queued: 5, Dequeued: 1, TimedOut: 1, Cancelled: 1, Removed: 1, TimeInQueue: 11 * time.Second,
		}, p.PoolCounters)
		assert.Equal(t, Usage{1, 1, minEstimate, 0, minEstimate}, p.Local)
		assert.Equal(t, p.Local, p.Cluster)
	})
}

func TestWaitsAreCountedByPriority(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		holder, high := r.run(Request{Priority: High}), r.submit(Request{Priority: High})
		r.submitMany(3, Request{Priority: Low})
		r.pass(10 * time.Millisecond)
		holder.finish()
		r.pass(time.Second)
		high.finish()

		ladder := func(counts ...uint64) (buckets []WaitBucket) {
			upTo := 100 * time.Microsecond
			for _, count := range counts {
				buckets, upTo = append(buckets, WaitBucket{upTo, count}), upTo*10
			}
			return buckets
		}
		assert.Equal(t, []PriorityStats{
			{High, 0, 2, 10 * time.Millisecond, ladder(1, 1, 2, 2, 2, 2, 2)},
			{Normal, 0, 0, 0, ladder(0, 0, 0, 0, 0, 0, 0)},
			{Low, 2, 1, 1010 * time.Millisecond, ladder(0, 0, 0, 0, 0, 1, 1)},
		}, r.Stats().Priorities)
	})
}

func TestRequestsShowsEveryState(t *testing.T) {
	withLimits(t, Limits{Permits: 1}, func(t *testing.T, r *rig) {
		r.sending(Low, 5).stall()
		resumeLater, _ := r.run(Request{}).yield()
		defer resumeLater()
		resume, _ := r.run(Request{}).yield()
		r.run(Request{Label: "query", Group: "orders", MemoryEstimate: mib, Parts: 2}).charge(7)
		resume()
		r.pass(time.Millisecond)
		r.submit(Request{})

		const ms, page = time.Millisecond, minEstimate
		noPermit := Reason{Cause: CausePermits, Used: 1, Limit: 1}
		assert.Equal(t, []RequestInfo{
			{Pool: DefaultPool, State: StateSending, Priority: Low, Stalled: true, Age: ms, ActualBytes: 5, Width: 1},
			{Pool: DefaultPool, State: StateYielded, Age: ms, EstimatedBytes: page, Width: 1},
			{Pool: DefaultPool, State: StateResuming, Reason: noPermit, Age: ms, EstimatedBytes: page, Width: 1},
			{Pool: DefaultPool, State: StateRunning, Label: "query", Group: "orders", Age: ms, EstimatedBytes: mib, ActualBytes: 7, Width: 2},
			{Pool: DefaultPool, State: StateWaiting, Reason: noPermit, EstimatedBytes: page},
		}, r.Requests())
	})
}

func TestClientsNamesAreQuotedAndCapped(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		err := r.submit(Request{Pool: "\x1b\n" + strings.Repeat("x", 1000)}).err
		require.EqualError(t, err, `rejected: there is no pool "\x1b\n`+strings.Repeat("x", 62)+`"`)
	})
}

func TestPriorityText(t *testing.T) {
	for text, want := range map[string]Priority{"High": High, "normal": Normal, "LOW": Low} {
		var p Priority
		require.NoError(t, p.UnmarshalText([]byte(text)))
		assert.Equal(t, want, p)
		back, err := p.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, strings.ToLower(text), string(back))
	}
	_, err := ParsePriority("urgent")
	require.EqualError(t, err, `unknown priority "urgent"; use high, normal or low`)
}
