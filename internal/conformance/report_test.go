package conformance

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

func observedRunner(t *testing.T, handler sched.HandlerFunc) (*sched.Runner, <-chan sched.Report) {
	reports := make(chan sched.Report, 64)
	r, err := sched.New(handler, sched.Config{Logger: quiet, Observe: func(report sched.Report) { reports <- report }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.Empty(t, reports, "a request was reported twice") })
	return r, reports
}

func TestReportCountsTheBytesThatArrive(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, wholeTables)
		r, reports := observedRunner(t, counting)
		c := start(t, settings{scheduler: r}).connect()

		table, err := c.Query(t.Context(), rows(3*rowsPerMiB))
		require.NoError(t, err)
		received := table.Buffer()
		report := await(t, reports)
		assert.EqualValues(t, received.Len(), report.SentBytes)
		assert.EqualValues(t, received.Len(), report.ResponseBytes)
		assert.True(t, report.Served && !report.Dropped)
		assert.Positive(t, report.Sending)
		received.Release()
		table.Release()

		requireRows(t, c, fetchStream, 3*rowsPerMiB)
		report = await(t, reports)
		assert.Greater(t, report.SentBytes, int64(3<<20))
		assert.Equal(t, report.ResponseBytes, report.SentBytes)
		assert.False(t, report.Dropped)

		_, err = fetchWhole(t.Context(), c, &sched.Request{ID: 7, Pool: "absent"})
		require.ErrorIs(t, err, sched.ErrRejected)
		report = await(t, reports)
		refusal := sched.ErrorResponse(7, report.Err)
		defer refusal.Release()
		assert.EqualValues(t, refusal.Len(), report.SentBytes)
		assert.Zero(t, report.ResponseBytes)
	})
}

func TestPipelinedRequestsAreEachCreditedTheirOwnBytes(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, wholeTables)
		r, reports := observedRunner(t, counting)
		c := start(t, settings{scheduler: r}).connect()
		var results []<-chan error
		for count := range int64(32) {
			results = append(results, inBackground(t.Context(), c, fetchWhole, rows(count)))
		}
		for _, result := range results {
			require.NoError(t, await(t, result))
			report := await(t, reports)
			assert.Equal(t, report.ResponseBytes, report.SentBytes)
		}
	})
}

func TestReportLeavesOutBytesThatWereNeverWritten(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		r, reports := observedRunner(t, counting)
		srv := start(t, settings{scheduler: r, accept: acceptShrunk})
		stallWhole(t, srv)
		awaitStall(t, r.Gate())
		assert.Empty(t, reports, "the response is still being sent")
		srv.close()
		report := await(t, reports)
		assert.True(t, report.Dropped)
		if !has(t, wholeTables) {
			assert.Less(t, report.SentBytes, int64(3<<20)/2)
			return
		}
		assert.Greater(t, report.ResponseBytes, int64(3<<20))
		assert.Less(t, report.SentBytes, report.ResponseBytes/2)
	})
}

func TestRequestIsReportedWhenAWrapperAnswersFirst(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		answered := make(chan struct{})
		r, reports := observedRunner(t, func(context.Context, *sched.Request, *sched.Result) error {
			<-answered
			return errors.New("too late")
		})
		c := start(t, settings{scheduler: schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			r.SubmitResponse(context.WithoutCancel(ctx), req)
			early := new(sched.Future)
			early.Settle(nil, sched.ErrOverloaded)
			return early
		})}).connect()
		_, err := fetchWhole(t.Context(), c, rows(1))
		require.ErrorIs(t, err, sched.ErrOverloaded)
		close(answered)
		assert.EqualError(t, await(t, reports).Err, "too late")
	})
}
