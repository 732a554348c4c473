package conformance

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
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
