package sched_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A reply is a request's blocks and last buffer, copied.
type reply struct {
	parts [][]byte
	err   error
}

func wholeAndStreamed(t *testing.T, test func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply)) {
	for name, streamed := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T) {
				test(t, func(req sched.Request, handler sched.HandlerFunc) (r reply) {
					keep := func(_ context.Context, buf *databuffer.Buffer) error {
						defer buf.Release()
						r.parts = append(r.parts, buf.Bytes())
						return nil
					}
					if streamed {
						req.Sink = keep
					}
					runner := newRunner(t, gate.Config{Limits: gate.Limits{Permits: 2, Memory: 32 << 20}}, handler)
					last, err := runner.Process(t.Context(), &req)
					r.err = err
					if last != nil {
						_ = keep(t.Context(), last)
					}
					require.NoError(t, runner.Gate().Wait(t.Context()))
					assert.Zero(t, runner.Gate().Stats().Memory.InUseBytes)
					return r
				})
			})
		})
	}
}

func (r reply) rows(t *testing.T) (values []int64, notes datatable.Notes) {
	for _, part := range r.parts {
		table, err := datatable.Decode(databuffer.Wrap(part))
		require.NoError(t, err)
		notes = table.Notes()
		if table.HasSchema() {
			column, err := datatable.Read[int64](table, 0)
			require.NoError(t, err)
			for _, n := range column.All() {
				values = append(values, n)
			}
		}
	}
	return values, notes
}

func addTable(res *sched.Result, schema datatable.Schema, metadata map[string]string, values ...int64) error {
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	_, _ = b.SetNotes(datatable.Notes{Metadata: metadata}), b.AppendColumns(datatable.Values(values))
	buf, err := b.Finish()
	if err != nil {
		return err
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		return err
	}
	defer table.Release()
	return res.Table(table)
}

func TestTablesAndRowsJoinInOrder(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		r := ask(sched.Request{ID: 9}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return errors.Join(
				addTable(res, numbers, map[string]string{"numDocsScanned": "2", "timeUsedMs": "30", "groupsTrimmed": "true"}, 1, 2),
				res.Rows(numbers).AppendColumns(datatable.Values([]int64{3})),
				addTable(res, numbers, nil),
				addTable(res, numbers, map[string]string{"numDocsScanned": "5", "timeUsedMs": "20", "groupsTrimmed": "false"}, 4))
		})
		require.NoError(t, r.err)
		values, notes := r.rows(t)
		assert.Equal(t, []int64{1, 2, 3, 4}, values)
		assert.Equal(t, map[string]string{"requestId": "9", "numDocsScanned": "7", "timeUsedMs": "30", "groupsTrimmed": "true"}, notes.Metadata)

		r = ask(sched.Request{}, func(_ context.Context, _ *sched.Request, res *sched.Result) error { return addTable(res, numbers, nil) })
		outline, err := datatable.Peek(databuffer.Wrap(r.parts[0]))
		require.NoError(t, err)
		assert.True(t, outline.HasSchema, "an empty result keeps its schema")
	})
}

func TestTheSchemaOfATableWithoutRowsGivesWay(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		madeUp := datatable.Schema{{Name: "*", Type: datatable.TypeLong}}
		r := ask(sched.Request{}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			pruned := func() error { return addTable(res, madeUp, map[string]string{"numSegmentsQueried": "2"}) }
			return errors.Join(pruned(), addTable(res, numbers, nil, 1), pruned(), res.Rows(numbers).AppendColumns(datatable.Values([]int64{2})))
		})
		require.NoError(t, r.err)
		values, notes := r.rows(t)
		assert.Equal(t, []int64{1, 2}, values)
		assert.Equal(t, "4", notes.Metadata["numSegmentsQueried"])
		for _, part := range r.parts {
			assert.NotContains(t, string(part), "\x00\x00\x00\x01*")
		}
	})
}

func TestAnswersThatDoNotFitTogetherFail(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		after := func(limit int64, second func(*sched.Result) error) error {
			return ask(sched.Request{MaxResponseBytes: limit}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
				_, _ = addTable(res, numbers, nil, make([]int64, 100)...), second(res)
				return nil
			}).err
		}
		other := datatable.Schema{{Name: "m", Type: datatable.TypeLong}}
		assert.ErrorContains(t, after(0, func(res *sched.Result) error { return addTable(res, other, nil, 1) }), `from "n" LONG to "m" LONG`)
		assert.ErrorContains(t, after(0, func(res *sched.Result) error { return res.Buffer(databuffer.Wrap([]byte("x"))) }), "both")
		assert.ErrorIs(t, after(1500, func(res *sched.Result) error { return addTable(res, numbers, nil, make([]int64, 100)...) }), datatable.ErrTooLarge)
	})
}

func TestBuffersOfAnyFormat(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		data := bytes.Repeat([]byte("0123456"), 400_000)
		twice := func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			buf := databuffer.Wrap(data)
			defer buf.Release()
			return errors.Join(res.Buffer(buf), res.Buffer(buf))
		}
		r := ask(sched.Request{MaxResponseBytes: 2 * int64(len(data))}, twice)
		require.NoError(t, r.err)
		assert.True(t, bytes.Equal(slices.Concat(data, data), slices.Concat(r.parts...)))
		assert.ErrorIs(t, ask(sched.Request{MaxResponseBytes: 2*int64(len(data)) - 1}, twice).err, datatable.ErrTooLarge)
	})
}

func TestParallelPartsMakeOneResult(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		const parts, each = 5, blockRows + 100
		var running, widest atomic.Int32
		r := ask(sched.Request{Parts: 3}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			return res.Parallel(numbers, parts, func(_ context.Context, part int, rows *datatable.Builder) error {
				running.Add(1)
				defer running.Add(-1)
				time.Sleep(time.Second)
				if part == 0 {
					widest.Store(running.Load())
				}
				time.Sleep(time.Second)
				for i := range each {
					rows.Long(int64(part*each + i))
					_ = rows.EndRow()
				}
				return nil
			})
		})
		require.NoError(t, r.err)
		values, _ := r.rows(t)
		require.Len(t, values, parts*each)
		var next [parts]int64
		for _, v := range values {
			if v%each != next[v/each] {
				require.FailNow(t, "a part's rows are out of order", "%d", v)
			}
			next[v/each]++
		}
		assert.EqualValues(t, 3, widest.Load())
	})
}

func TestOnePartsFailureStopsTheRest(t *testing.T) {
	wholeAndStreamed(t, func(t *testing.T, ask func(sched.Request, sched.HandlerFunc) reply) {
		beside := func(limit int64, first func(*datatable.Builder) error) error {
			return ask(sched.Request{Parts: 2, MaxResponseBytes: limit}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
				_ = res.Parallel(numbers, 2, func(ctx context.Context, part int, rows *datatable.Builder) error {
					if part == 0 {
						return first(rows)
					}
					rows.Long(1)
					_ = rows.EndRow()
					<-ctx.Done()
					return ctx.Err()
				})
				return nil
			}).err
		}
		endless := func(rows *datatable.Builder) (err error) {
			for err == nil {
				rows.Long(0)
				err = rows.EndRow()
			}
			return err
		}
		assert.ErrorIs(t, beside(0, func(*datatable.Builder) error { return assert.AnError }), assert.AnError)
		assert.ErrorIs(t, beside(0, func(*datatable.Builder) error { panic("secret") }), sched.ErrInternal)
		assert.ErrorContains(t, beside(0, func(rows *datatable.Builder) error { rows.Long(1); return nil }), "EndRow was not called")
		assert.ErrorIs(t, beside(100_000, endless), datatable.ErrTooLarge)
	})
}
