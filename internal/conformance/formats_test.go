package conformance

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A form is a transport, a format and a compression.
type form struct {
	transport, format, compression string
	making                         making
}

// A making is how a form's handler answers.
type making string

const (
	withRows    making = "rows"
	withBatches making = "batches"
	withNumbers making = "numbers" // which a builder gives to Arrow as columns
)

// forms has each format with and without compression, and each transport with each compression.
var forms = []form{
	{"flight", "arrow", "", withRows}, {"flight", "arrow", "zstd", withRows}, {"flight", "arrow", "", withBatches}, {"flight", "arrow", "lz4", withBatches},
	{"http", "json", "", withRows}, {"h2", "json", "gzip", withRows}, {"h2", "ndjson", "", withBatches}, {"http", "ndjson", "gzip", withRows},
	{"http", "csv", "", withRows}, {"http", "csv", "zstd", withRows}, {"h2", "csv", "zstd", withRows},
	{"h2", "arrow", "", withRows}, {"http", "arrow", "", withBatches}, {"h2", "arrow", "zstd", withBatches},
	{"flight", "arrow", "", withNumbers}, {"http", "arrow", "", withNumbers},
	{"h2", "datatable", "", withRows}, {"http", "datatable", "zstd", withRows},
}

// inEachForm runs test in all forms at once, and checks for leaks when all have ended.
func inEachForm(t *testing.T, test func(t *testing.T, start starter, f form)) {
	checkLeaks(t)
	starters := map[string]starter{"flight": startFlight, "http": startHTTP, "h2": startH2}
	var all sync.WaitGroup
	for _, f := range forms {
		name := strings.TrimSuffix(f.transport+"-"+f.format+"-"+f.compression, "-") + "-" + string(f.making)
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, quietly(starters[f.transport]), f) }) })
	}
	all.Wait()
}

// drain reads a response without decoding it, and returns nil only if its transport says that it is whole.
func (f form) drain(ctx context.Context, c client, req *sched.Request) error {
	if c, ok := c.(httpClient); ok {
		response, err := c.post(ctx, req, f.format, f.compression)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	headers := headersOf(req)
	headers["tablewire-compression"] = []string{f.compression}
	stream, err := c.(flightClient).DoGet(metadata.NewOutgoingContext(ctx, headers), &flight.Ticket{Ticket: []byte(req.Query)})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (f form) inBackground(ctx context.Context, c client, req *sched.Request) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f.drain(ctx, c, req) }()
	return done
}

// handler answers like counting, but with bytes that do not compress. Its batches must be released when the test ends.
func (f form) handler(t *testing.T) sched.HandlerFunc {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() {
		eventually(t, "every batch is released", func() bool {
			if mem.CurrentAlloc() > 0 {
				runtime.GC() // which alone finds what gRPC drops with a connection
			}
			return mem.CurrentAlloc() == 0
		})
	})
	return func(_ context.Context, req *sched.Request, res *sched.Result) error {
		noise, cell := rand.NewChaCha8([32]byte{}), make([]byte, rowBytes)
		batches := array.NewRecordBuilder(mem, arrowtable.Schema(schema))
		defer batches.Release()
		for n, count := int64(0), countOf(req); n < count; n++ {
			_, _ = noise.Read(cell)
			var err error
			switch f.making {
			case withBatches:
				err = addToBatch(res, batches, n, cell, n%500 == 499 || n == count-1)
			case withNumbers:
				err = res.Rows(schema[:1]).AppendColumns(datatable.Values(arrow.GetData[int64](cell)))
			default:
				b := res.Rows(schema)
				b.Long(n)
				b.Bytes(cell)
				err = b.EndRow()
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func countOf(req *sched.Request) int64 {
	count, _ := strconv.ParseInt(req.Query, 10, 64)
	return count
}

func addToBatch(res *sched.Result, b *array.RecordBuilder, n int64, cell []byte, full bool) error {
	b.Field(0).(*array.Int64Builder).Append(n)
	b.Field(1).(*array.BinaryBuilder).Append(cell)
	if !full {
		return nil
	}
	batch := b.NewRecordBatch()
	defer batch.Release()
	return arrowtable.Write(res, batch)
}

func TestStalledReaderOfAnyFormHoldsLittleAndIsShed(t *testing.T) {
	inEachForm(t, func(t *testing.T, start starter, f form) {
		r := limitedRunner(t, gate.Limits{Permits: 1, Memory: 5 << 20}, f.handler(t))
		srv := start(t, settings{scheduler: r, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: time.Hour}})
		c, resume := stalledClient(t, srv)
		result := f.inBackground(t.Context(), c, low(endless))
		eventually(t, "it is stalled, and has no permit", func() bool {
			stats := r.Gate().Stats()
			return stats.Memory.StalledBytes > 0 && stats.Permits.Inbound == 0
		})
		held := r.Gate().Stats().Memory.ActualBytes
		assert.Less(t, held, int64(3<<20))
		assert.Positive(t, held, "what waits to be written is charged")
		if f.transport != "flight" && f.compression == "zstd" {
			assert.Greater(t, held, int64(1<<20), "and so is the compressor")
		}

		urgent := rowsAt(sched.High, 10)
		urgent.MemoryEstimate = 4 << 20
		require.NoError(t, await(t, f.inBackground(t.Context(), srv.connect(), urgent)))
		assert.EqualValues(t, 1, r.Gate().Stats().Shed)
		resume()
		assert.Error(t, await(t, result))
	})
}

func TestStalledReaderOfAnyFormIsCutOff(t *testing.T) {
	inEachForm(t, func(t *testing.T, start starter, f form) {
		began, handler := make(chan struct{}, 1), f.handler(t)
		r := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			began <- struct{}{}
			return handler(ctx, req, res)
		})
		c, resume := stalledClient(t, start(t, settings{scheduler: r, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: time.Second}}))
		result := f.inBackground(t.Context(), c, low(endless))
		await(t, began)
		awaitIdle(t, r.Gate())
		resume()
		assert.Error(t, await(t, result))
	})
}

func recovering(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if recover() != nil {
				http.Error(w, "sorry", http.StatusInternalServerError)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

func TestACutOrPartialResultNeverLooksWhole(t *testing.T) {
	inEachForm(t, func(t *testing.T, start starter, f form) {
		handler := f.handler(t)
		r := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			err := handler(ctx, req, res)
			switch req.Group {
			case "failure":
				return errors.New("disk on fire")
			case "panic":
				panic("boom")
			case "partial":
				res.AddError(errors.New("shard 3 is down"))
			}
			return err
		})
		for _, middleware := range []func(http.Handler) http.Handler{nil, recovering} {
			c := start(t, settings{scheduler: r, middleware: middleware}).connect()
			for _, count := range []int64{0, 1, 600} {
				for _, ending := range []string{"failure", "panic", "partial", "success"} {
					req := rows(count)
					req.Group = ending
					hasAPlaceForIt := ending == "partial" && (f.format == "json" || f.format == "datatable")
					err := f.drain(t.Context(), c, req)
					assert.Equal(t, ending == "success" || hasAPlaceForIt, err == nil, "%s after %d rows: %v", ending, count, err)
				}
			}
		}
	})
}

func TestASchedulerThatWrapsTheSinkSeesEveryRow(t *testing.T) {
	over(t, encoding, func(t *testing.T, start starter) {
		f := form{format: "arrow", making: withBatches}
		r := runner(t, f.handler(t))
		var seen atomic.Int64
		c := start(t, settings{scheduler: schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			wrapped := *req
			wrapped.Sink = func(ctx context.Context, block *databuffer.Buffer) error {
				outline, err := datatable.Peek(block)
				assert.NoError(t, err)
				seen.Add(int64(outline.Rows))
				return req.Sink(ctx, block)
			}
			return r.SubmitResponse(ctx, &wrapped)
		})}).connect()
		require.NoError(t, f.drain(t.Context(), c, rows(1200)))
		assert.EqualValues(t, 1200, seen.Load())
	})
}

func TestASchedulerOfItsOwnStreamsThroughTheSink(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		c := start(t, settings{scheduler: schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			future := new(sched.Future)
			go func() {
				emit := func(block *databuffer.Buffer) error { return req.Sink(ctx, block) }
				b := datatable.NewBuilder(ctx, schema, datatable.Options{Emit: emit})
				defer b.Release()
				if err := errors.Join(writeRows(b, countOf(req)), b.Flush()); err != nil {
					future.Settle(nil, err)
					return
				}
				future.Settle(datatable.Notes{}.Encode())
			}()
			return future
		})}).connect()
		requireRows(t, c, fetchStream, 3*rowsPerMiB)
	})
}

func TestArrowBatchesReachEveryClient(t *testing.T) {
	table, err := datatable.Decode(readyTable(t, t.Context(), 3*rowsPerMiB))
	require.NoError(t, err)
	defer table.Release()
	batch, err := arrowtable.Batch(table)
	require.NoError(t, err)
	defer batch.Release()
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, req *sched.Request, res *sched.Result) error {
			var batches []arrow.RecordBatch
			if countOf(req) > 0 {
				batches = []arrow.RecordBatch{batch.NewSlice(0, 7), batch.NewSlice(7, 7), batch.NewSlice(7, batch.NumRows())}
			}
			reader, err := array.NewRecordReader(batch.Schema(), batches)
			if err != nil {
				return err
			}
			defer reader.Release()
			return arrowtable.WriteAll(res, reader)
		})}).connect()
		requireRows(t, c, fetch, 3*rowsPerMiB)
		requireRows(t, c, fetch, 0) // which still has its schema
	})
}

func TestReportCountsWhatAnEncoderSent(t *testing.T) {
	inEachForm(t, func(t *testing.T, start starter, f form) {
		r, reports := observedRunner(t, f.handler(t))
		require.NoError(t, f.drain(t.Context(), start(t, settings{scheduler: r}).connect(), rows(600)))
		report := await(t, reports)
		assert.True(t, report.Served && !report.Dropped, "%+v", report)
		assert.Greater(t, report.SentBytes, int64(600*rowBytes))
		assert.InEpsilon(t, 600*rowBytes, report.ResponseBytes, 0.05)
	})
}

func TestTablesAndRowsInArrowsLayoutShareOneSizeLimit(t *testing.T) {
	const count = 400_000
	numbers := datatable.Values(make([]int64, count))
	over(t, encoding, func(t *testing.T, start starter) {
		table := tabletest.Build(t, schema[:1], func(b *datatable.Builder) error { return b.AppendColumns(numbers) })
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			b := res.Rows(schema[:1])
			return errors.Join(res.Table(table), b.AppendColumns(numbers), b.Flush())
		})}).connect()
		for limit, fits := range map[int64]bool{15 * count: false, 17 * count: true} {
			req := rows(0)
			req.MaxResponseBytes = limit
			err := form{format: "arrow"}.drain(t.Context(), c, req)
			assert.Equal(t, fits, err == nil, "limit %d: %v", limit, err)
		}
	})
}

func TestHTTPStreamsWithinLessMemoryThanItWouldReserve(t *testing.T) {
	inEachForm(t, func(t *testing.T, start starter, f form) {
		if f.transport == "flight" || f.compression == "zstd" {
			return // two batches need more, and so does a compressor
		}
		c := start(t, settings{scheduler: limitedRunner(t, gate.Limits{Permits: 2, Memory: 1800 << 10}, f.handler(t))}).connect()
		assert.NoError(t, f.drain(t.Context(), c, rows(3*rowsPerMiB)))
	})
}
