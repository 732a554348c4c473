package conformance

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// Each test row is its number and rowBytes of padding that depends on it.
var schema = datatable.Schema{{Name: "n", Type: datatable.TypeLong}, {Name: "padding", Type: datatable.TypeBytes}}

const (
	rowBytes   = 1024
	rowsPerMiB = 1024
	endless    = 1 << 40
)

var pattern = func() []byte {
	p := make([]byte, rowBytes+251)
	for i := range p {
		p[i] = byte(i * 7)
	}
	return p
}()

func padding(n int64) []byte { return pattern[n%251:][:rowBytes] }

func writeRows(b *datatable.Builder, count int64) error {
	for n := range count {
		b.Long(n)
		b.Bytes(padding(n))
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// counting answers a query that is a number with that many rows.
func counting(_ context.Context, req *sched.Request, res *sched.Result) error {
	count, err := strconv.ParseInt(strings.TrimSpace(req.Query), 10, 64)
	if err != nil {
		return err
	}
	return writeRows(res.Rows(schema), count)
}

func rows(count int64) *sched.Request { return &sched.Request{Query: strconv.FormatInt(count, 10)} }

func runner(t *testing.T, handler sched.HandlerFunc) *sched.Runner {
	return limitedRunner(t, gate.Limits{}, handler)
}

// limitedRunner also checks, when the test ends, that the gate got everything back.
func limitedRunner(t *testing.T, limits gate.Limits, handler sched.HandlerFunc) *sched.Runner {
	g, err := gate.New(gate.Config{Limits: limits})
	require.NoError(t, err)
	r, err := sched.New(handler, sched.Config{Gate: g, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { awaitIdle(t, g) })
	return r
}

func awaitIdle(t *testing.T, g *gate.Gate) {
	t.Helper()
	eventually(t, "the gate is idle", func() bool {
		stats := g.Stats()
		return len(g.Requests()) == 0 && stats.Permits.Inbound == 0 && stats.Memory.InUseBytes == 0
	})
}

// A tally checks that tables hold the test rows, in order.
type tally struct {
	rows, tables int64
	notes        datatable.Notes // of the last table
}

func (c *tally) add(table *datatable.Table) error {
	c.tables++
	c.notes = table.Notes()
	numbers, err := datatable.Read[int64](table, 0)
	if err != nil {
		return err
	}
	paddings, err := datatable.ReadBorrowed(table, 1)
	if err != nil {
		return err
	}
	for row, n := range numbers.All() {
		if n != c.rows || string(paddings.At(row)) != string(padding(n)) {
			return fmt.Errorf("row %d is wrong", c.rows)
		}
		c.rows++
	}
	return nil
}

// A fetcher reads a whole response, in one of the two ways.
type fetcher func(context.Context, client, *sched.Request) (tally, error)

func fetchWhole(ctx context.Context, c client, req *sched.Request) (got tally, err error) {
	table, err := c.Query(ctx, req)
	defer table.Release()
	if table != nil {
		if wrong := got.add(table); wrong != nil {
			return got, wrong
		}
	}
	return got, err
}

func fetchStream(ctx context.Context, c client, req *sched.Request) (got tally, err error) {
	for table, err := range c.Stream(ctx, req) {
		if err == nil {
			err = got.add(table)
		}
		if err != nil {
			return got, err
		}
	}
	return got, nil
}

// bothWays runs test over every transport, whole and streamed.
func bothWays(t *testing.T, test func(t *testing.T, start starter, fetch fetcher)) {
	t.Run("whole", func(t *testing.T) {
		overEach(t, func(t *testing.T, start starter) { test(t, start, fetchWhole) })
	})
	t.Run("streamed", func(t *testing.T) {
		overEach(t, func(t *testing.T, start starter) { test(t, start, fetchStream) })
	})
}

func requireRows(t *testing.T, c client, fetch fetcher, count int64) {
	t.Helper()
	got, err := fetch(t.Context(), c, rows(count))
	require.NoError(t, err)
	require.Equal(t, count, got.rows)
}

// inBackground fetches on another goroutine, and reports an error if rows are missing.
func inBackground(ctx context.Context, c client, fetch fetcher, req *sched.Request) <-chan error {
	done := make(chan error, 1)
	go func() {
		got, err := fetch(ctx, c, req)
		if err == nil && strconv.FormatInt(got.rows, 10) != req.Query {
			err = fmt.Errorf("got %d rows for %q", got.rows, req.Query)
		}
		done <- err
	}()
	return done
}

type schedulerFunc func(context.Context, *sched.Request) *sched.Future

func (f schedulerFunc) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	return f(ctx, req)
}

// A gathering is a response's rows, and the schema of each of its tables.
type gathering struct {
	schemas []datatable.Schema
	rows    [][]any
}

func (g *gathering) add(t *testing.T, table *datatable.Table) {
	reader, err := datatable.ReadRows(table)
	require.NoError(t, err)
	g.schemas = append(g.schemas, table.Schema())
	for _, row := range reader.All() {
		g.rows = append(g.rows, row)
	}
}

func gather(t *testing.T, c client, streamed bool, query string) (got gathering, _ error) {
	req := &sched.Request{ID: 7, Query: query}
	if !streamed {
		table, err := c.Query(t.Context(), req)
		defer table.Release()
		if err == nil {
			got.add(t, table)
		}
		return got, err
	}
	for table, err := range c.Stream(t.Context(), req) {
		if err != nil {
			return got, err
		}
		got.add(t, table)
	}
	return got, nil
}

func TestLogicalTypesSurvive(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, tableSchemas)
		const times = 100
		schema := tabletest.LogicalSchema()
		half := tabletest.Build(t, schema, func(b *datatable.Builder) error { return tabletest.WriteLogical(b, times/2) })
		var want gathering
		want.add(t, half)
		want.add(t, half)
		direct, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
			res.SetMetadata("numDocsScanned", "1")
			switch req.Query {
			case "no rows":
				res.Rows(schema)
				return nil
			case "tables":
				_ = res.Table(half)
				return res.Table(half)
			case "a table and rows":
				_ = res.Table(half)
				return tabletest.WriteLogical(res.Rows(schema), times/2)
			}
			return tabletest.WriteLogical(res.Rows(schema), times)
		}), sched.Config{BlockBytes: 16 << 10, Logger: quiet})
		require.NoError(t, err)
		// The server must put the right id on this one's answers, and cut a stream from a whole table.
		restamped := schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			return direct.SubmitResponse(ctx, &sched.Request{ID: req.ID + 1, Query: req.Query})
		})

		for _, scheduler := range []sched.Scheduler{direct, restamped} {
			c := start(t, settings{scheduler: scheduler}).connect()
			for query, rows := range map[string][][]any{"rows": want.rows, "tables": want.rows, "a table and rows": want.rows, "no rows": nil} {
				for _, streamed := range []bool{false, true} {
					got, err := gather(t, c, streamed, query)
					require.NoError(t, err)
					assert.Equal(t, rows, got.rows, query)
					require.NotEmpty(t, got.schemas)
					for _, each := range got.schemas {
						assert.Equal(t, schema, each, query)
					}
				}
			}
		}
	})
}

// The plain rows are still in the builder when their type becomes known.
func TestEarlierRowsTakeALaterShardsScale(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		prices := datatable.Schema{datatable.Logical{Kind: datatable.KindDecimal, Precision: 9, Scale: 2}.Column("price")}
		shard := tabletest.Build(t, prices, func(b *datatable.Builder) error {
			return b.AppendColumns(datatable.Values([]datatable.Decimal128{{Lo: 7}}))
		})
		const count = 5000
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			_ = res.Rows(datatable.Schema{{Name: "price", Type: datatable.TypeBigDecimal}}).AppendColumns(datatable.Values(make([]datatable.Decimal128, count)))
			return res.Table(shard)
		})}).connect()
		for _, streamed := range []bool{false, true} {
			got, err := gather(t, c, streamed, "")
			require.NoError(t, err)
			assert.Equal(t, prices, got.schemas[0])
			assert.Equal(t, strings.Repeat("[0.00] ", count)+"[7.00]", strings.TrimPrefix(strings.TrimSuffix(fmt.Sprint(got.rows), "]"), "["))
		}
	})
}

func TestShardsWithAndWithoutLogicalTypes(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		shard := func(column datatable.Column, value int64) *datatable.Table {
			return tabletest.Build(t, datatable.Schema{column}, func(b *datatable.Builder) error { return b.AppendColumns(datatable.Values([]int64{value})) })
		}
		micros := datatable.Logical{Kind: datatable.KindDuration, Unit: time.Microsecond}.Column("d")
		shards := map[rune]*datatable.Table{
			'p': shard(datatable.Column{Name: "d", Type: datatable.TypeLong, NotNull: true}, 1),
			'u': shard(micros, 2),
			'n': shard(datatable.Logical{Kind: datatable.KindDuration, Unit: time.Nanosecond}.Column("d"), 3),
		}
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, req *sched.Request, res *sched.Result) error {
			for _, name := range req.Query {
				_ = res.Table(shards[name]) // a conflict fails the request even so
			}
			return nil
		})}).connect()

		for _, query := range []string{"un", "upn", "pun"} {
			for _, streamed := range []bool{false, true} {
				_, err := gather(t, c, streamed, query)
				assert.ErrorContains(t, err, `from "d" duration(us) to "d" duration(ns)`, query)
			}
		}

		one, two := []any{time.Microsecond}, []any{2 * time.Microsecond}
		got, err := gather(t, c, false, "up")
		require.NoError(t, err)
		assert.Equal(t, gathering{[]datatable.Schema{{micros}}, [][]any{two, one}}, got)

		got, err = gather(t, c, false, "pu")
		require.NoError(t, err)
		if !has(t, tableSchemas) {
			assert.Equal(t, [][]any{{int64(1)}, {int64(2)}}, got.rows)
			return
		}
		assert.Equal(t, gathering{[]datatable.Schema{{micros}}, [][]any{one, two}}, got)

		// A stream's blocks are the shards' own, and its closing table has the schema of all.
		got, err = gather(t, c, true, "pu")
		require.NoError(t, err)
		assert.Equal(t, [][]any{{int64(1)}, two}, got.rows)
		assert.Equal(t, datatable.Schema{micros}, got.schemas[len(got.schemas)-1])
	})
}
