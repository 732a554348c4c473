package conformance

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

func TestResultsArriveWhole(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		for _, count := range []int64{0, 1, 15, 16, 2 * rowsPerMiB} {
			requireRows(t, c, fetch, count)
		}
	})
}

func TestLargeTableArrivesInPages(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, wholeTables)
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		table, err := c.Query(t.Context(), rows(256*rowsPerMiB))
		require.NoError(t, err)
		defer table.Release()
		var got tally
		require.NoError(t, got.add(table))
		assert.EqualValues(t, 256*rowsPerMiB, got.rows)
		assert.Greater(t, table.Size(), 256<<20)

		buf := table.Buffer()
		defer buf.Release()
		for segment := range buf.BorrowSegments() {
			require.LessOrEqual(t, len(segment), databuffer.PageSize)
		}
	})
}

func TestStreamIsCutIntoBlocksAndEndsWithStatistics(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, notes)
		c := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			res.SetMetadata("numDocsScanned", "12")
			return counting(ctx, req, res)
		})}).connect()
		req := rows(8 * rowsPerMiB)
		req.ID = 77
		got, err := fetchStream(t.Context(), c, req)
		require.NoError(t, err)
		want := 10
		if slices.Contains(encoding, path.Base(t.Name())) {
			want = 20 // an encoder gets smaller blocks
		}
		assert.InDelta(t, want, got.tables, 2)
		assert.Equal(t, map[string]string{"requestId": "77", "numDocsScanned": "12"}, got.notes.Metadata)
	})
}

func TestConcurrentRequestsGetTheirOwnAnswers(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		var results []<-chan error
		for i := range int64(60) {
			req := rows(i * i / 16)
			req.ID = i % 3 // callers need not keep ids apart
			results = append(results, inBackground(t.Context(), c, fetch, req))
		}
		for _, result := range results {
			assert.NoError(t, await(t, result))
		}
	})
}

func TestRequestFieldsReachTheHandler(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		seen := make(chan sched.Request, 1)
		c := start(t, settings{scheduler: schedulerFunc(func(_ context.Context, req *sched.Request) *sched.Future {
			seen <- *req
			future := new(sched.Future)
			future.Settle(datatable.Notes{}.Encode())
			return future
		})}).connect()
		sent := sched.Request{
			ID: -5, Query: "sélect", Segments: []string{"a", "b"}, Options: map[string]string{"enableNullHandling": "true"},
			Priority: sched.Low, Pool: "p", Group: "g", Workload: "w", Secondary: true,
			MemoryEstimate: 123, Timeout: time.Hour, MaxResponseBytes: 456,
		}
		table, err := c.Query(t.Context(), &sent)
		require.NoError(t, err)
		table.Release()
		got := await(t, seen)
		if !has(t, requestMessage) {
			got.Query, got.Sink = strings.TrimSpace(got.Query), nil
			sent.Segments, sent.Options = nil, map[string]string{"enablenullhandling": "true"}
		}
		assert.Equal(t, sent, got)
	})
}

var errorCodes = map[error]datatable.Code{
	sched.ErrClosed: 210, sched.ErrOverloaded: 211, sched.ErrStaleEpoch: 211, sched.ErrQueueTimeout: 240,
	sched.ErrResourceLimit: 245, sched.ErrRejected: 245, sched.ErrWouldDeadlock: 450, sched.ErrInternal: 450,
	sched.ErrDenied: 180, sched.ErrBadRequest: 700, context.Canceled: 503, context.DeadlineExceeded: 250,
	datatable.ErrTooLarge: 503, databuffer.ErrOverBudget: 245,
}

func TestErrorsKeepTheirKindAndCode(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		next := make(chan error, 1)
		c := start(t, settings{scheduler: runner(t, func(context.Context, *sched.Request, *sched.Result) error {
			return <-next
		})}).connect()
		for kind, code := range errorCodes {
			next <- fmt.Errorf("detail: %w", kind)
			_, err := fetch(t.Context(), c, rows(1))
			for other := range errorCodes {
				assert.Equal(t, other == kind, errors.Is(err, other), "%v as %v", err, other) //nolint:errorlint // identity is the point
			}
			var exception datatable.Exception
			require.ErrorAs(t, err, &exception)
			assert.Equal(t, code, exception.Code)
			assert.ErrorContains(t, err, "detail")
		}
	})
}

func TestErrorAfterSomeRowsIsNeverAShorterResult(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			return errors.Join(counting(ctx, req, res), errors.New("disk on fire"))
		})}).connect()
		_, err := fetch(t.Context(), c, rows(3*rowsPerMiB))
		assert.EqualError(t, err, "failed: disk on fire (code 200)")
	})
}

func TestPartialResultGivesRowsAndTheError(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			res.AddError(errors.New("shard 3 is down"))
			res.AddError(errors.New("shard 4 is down"))
			return counting(ctx, req, res)
		})}).connect()
		got, err := fetch(t.Context(), c, rows(10))
		assert.EqualValues(t, 10, got.rows)
		assert.ErrorContains(t, err, "shard 3 is down")
		assert.ErrorContains(t, err, "shard 4 is down")
	})
}

func readyTable(t *testing.T, ctx context.Context, count int64) *databuffer.Buffer { //nolint:revive // t comes first in tests
	b := datatable.NewBuilder(ctx, schema, datatable.Options{})
	require.NoError(t, writeRows(b, count))
	require.NoError(t, b.SetNotes(datatable.Notes{Metadata: map[string]string{"requestId": "999", "totalDocs": "4"}}))
	buf, err := b.Finish()
	require.NoError(t, err)
	t.Cleanup(buf.Release)
	return buf
}

func TestSchedulerThatIgnoresTheSinkAndTheID(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		ready := readyTable(t, t.Context(), 3*rowsPerMiB)
		c := start(t, settings{scheduler: schedulerFunc(func(context.Context, *sched.Request) *sched.Future {
			future := new(sched.Future)
			future.Settle(ready.Retain(), nil)
			return future
		})}).connect()
		got, err := fetch(t.Context(), c, &sched.Request{ID: 8})
		require.NoError(t, err)
		assert.EqualValues(t, 3*rowsPerMiB, got.rows)
		if has(t, notes) {
			assert.Equal(t, map[string]string{"requestId": "8", "totalDocs": "4"}, got.notes.Metadata)
		}

		_, err = fetch(t.Context(), c, &sched.Request{MaxResponseBytes: 1 << 20})
		assert.ErrorIs(t, err, datatable.ErrTooLarge)
	})
}

func TestHandlerAnswersWithACachedTable(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		var cache databuffer.Budget
		cached, err := datatable.Decode(readyTable(t, databuffer.WithAccount(t.Context(), &cache), 2*rowsPerMiB))
		require.NoError(t, err)
		t.Cleanup(cached.Release)
		charged := cache.InUse()
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return res.Table(cached)
		})}).connect()
		for range 3 {
			requireRows(t, c, fetch, 2*rowsPerMiB)
		}
		assert.Equal(t, charged, cache.InUse())
	})
}

func TestBrokenSchedulersGiveInternalErrors(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: schedulerFunc(func(_ context.Context, req *sched.Request) *sched.Future {
			future := new(sched.Future)
			switch req.Query {
			case "panic":
				panic("secret")
			case "no future":
				return nil
			case "nothing":
				future.Settle(nil, nil)
			default:
				future.Settle(databuffer.Wrap([]byte("not a table")), nil)
			}
			return future
		})}).connect()
		for _, query := range []string{"panic", "no future", "nothing", "garbage"} {
			_, err := fetch(t.Context(), c, &sched.Request{Query: query})
			require.ErrorIs(t, err, sched.ErrInternal, query)
			assert.NotContains(t, err.Error(), "secret")
		}
	})
}

func TestClientChargesItsContextsAccount(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, ownClient)
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		budget := &databuffer.Budget{Limit: 3 << 20}
		ctx := databuffer.WithAccount(t.Context(), budget)

		table, err := c.Query(ctx, rows(2*rowsPerMiB))
		require.NoError(t, err)
		assert.InDelta(t, table.Size(), budget.InUse(), databuffer.PageSize)
		table.Release()

		_, err = c.Query(ctx, rows(4*rowsPerMiB))
		require.ErrorIs(t, err, databuffer.ErrOverBudget)
		_, err = fetchStream(ctx, c, rows(16*rowsPerMiB))
		require.NoError(t, err, "a stream holds one block at a time")
		assert.Zero(t, budget.InUse())
	})
}

func TestBadKeysAreRefusedByName(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		for key, value := range map[string]string{"priority": "urgent", "timeoutMs": "-1", "memoryEstimateBytes": "1GB", "payloadType": "xml"} {
			if key == "payloadType" && !has(t, requestMessage) {
				continue
			}
			req := rows(1)
			req.Options = map[string]string{key: value}
			_, err := fetch(t.Context(), c, req)
			require.ErrorIs(t, err, sched.ErrBadRequest)
			assert.ErrorContains(t, err, key)
		}
		requireRows(t, c, fetch, 1)
	})
}

func TestRequestThatCannotBeEncodedIsABadRequest(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		_, err := fetch(t.Context(), c, &sched.Request{Query: "caf\xe9"})
		require.ErrorIs(t, err, sched.ErrBadRequest)
		assert.ErrorContains(t, err, "UTF-8")
		requireRows(t, c, fetch, 1)
	})
}

func TestSizeLimitInOptionsHolds(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		req := rows(100)
		req.Options = map[string]string{"maxServerResponseSizeBytes": "1000"}
		_, err := fetch(t.Context(), c, req)
		assert.ErrorIs(t, err, datatable.ErrTooLarge)
	})
}
