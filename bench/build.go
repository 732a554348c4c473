package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

const workloadRows = 1_000_000

// A style is how the two sides take a workload in.
type style string

const (
	byRows    style = "rows"
	byColumns style = "columns"
	// bare sets our row API against code that bypasses arrow-go's builders and Flight's codec.
	bare style = "bare"
)

// A job is a workload, and how it is appended.
type job struct {
	workload  workload.Workload
	style     style
	canonical bool // our tables are to have the same bytes as Pinot's
}

func newJob(style style, name string) job {
	w, _ := workload.Named(name)
	return job{workload: w, style: style}
}

func (j job) appendTo(b *datatable.Builder, data workload.Data) error {
	if j.style == byColumns {
		return data.AppendColumns(b)
	}
	return data.AppendRows(b)
}

// build lends visit each table: one if whole, and otherwise the blocks of a stream.
func (j job) build(ctx context.Context, data workload.Data, whole bool, visit func(*databuffer.Buffer) error) error {
	return buildTables(ctx, data.Schema(), datatable.Options{Canonical: j.canonical}, whole, func(b *datatable.Builder) { _ = j.appendTo(b, data) }, visit)
}

// buildTables is build for the rows that fill appends. The builder remembers fill's error.
func buildTables(ctx context.Context, schema datatable.Schema, options datatable.Options, whole bool, fill func(*datatable.Builder), visit func(*databuffer.Buffer) error) error {
	lend := func(table *databuffer.Buffer) error {
		defer table.Release()
		return visit(table)
	}
	if !whole {
		options.Emit = lend
	}
	b := datatable.NewBuilder(ctx, schema, options)
	fill(b)
	last, err := b.Finish()
	if err != nil {
		return err
	}
	return lend(last)
}

// verify compares every cell of the tables that fetch visits with the workload's first rows.
func verify(w workload.Workload, rows int, fetch func(visit func(*datatable.Table) error) error) error {
	checker := w.NewChecker()
	if err := fetch(checker.Check); err != nil {
		return err
	}
	return expectRows(int(checker.Rows()), rows)
}

func visitBuffer(buf *databuffer.Buffer, visit func(*datatable.Table) error) error {
	table, err := datatable.Decode(buf)
	if err != nil {
		return err
	}
	defer table.Release()
	return visit(table)
}

// streamSide streams the rows that fill appends, and drops the blocks. check gets each block and
// the number of its first row.
func streamSide(f *fixture, schema datatable.Schema, rows int, fill func(*datatable.Builder), check func(*datatable.Table, int) error) side {
	build := func(visit func(*databuffer.Buffer) error) error {
		return buildTables(f.ctx, schema, datatable.Options{}, false, fill, visit)
	}
	return side{
		measure: f.perRow(rows, func() error { return build(func(*databuffer.Buffer) error { return nil }) }),
		check: func() error {
			seen := 0
			err := build(func(block *databuffer.Buffer) error {
				return visitBuffer(block, func(table *datatable.Table) error {
					first := seen
					seen += table.Rows()
					if seen > rows {
						return expectRows(seen, rows)
					}
					return check(table, first)
				})
			})
			return cmp.Or(err, expectRows(seen, rows))
		},
	}
}

func expectRows(got, want int) error {
	if got != want {
		return fmt.Errorf("got %d rows, want %d", got, want)
	}
	return nil
}

func (j job) buildSide(f *fixture, data workload.Data, whole bool) side {
	return side{
		check: func() error {
			return verify(j.workload, data.Len(), func(visit func(*datatable.Table) error) error {
				return j.build(f.ctx, data, whole, func(buf *databuffer.Buffer) error { return visitBuffer(buf, visit) })
			})
		},
		measure: f.perRow(data.Len(), func() error {
			return j.build(f.ctx, data, whole, func(*databuffer.Buffer) error { return nil })
		}),
	}
}

func buildComparisons() []comparison {
	row := func(style style, name string, target float64) comparison {
		return comparison{name: "build/" + string(style) + "/" + name, unit: nanosecondsPerRow, target: target, setUp: newJob(style, name).setUpBuild}
	}
	scaling := func(name string) comparison {
		return comparison{name: "scale/" + name, unit: nanosecondsPerRow, target: 0.84, setUp: newJob(byRows, name).setUpScaling}
	}
	return []comparison{
		row(byRows, "numeric", 1.8), row(byRows, "mixed", 1.5), row(byRows, "lineitem", 1),
		// Arrow wraps a column of numbers without touching it, which no format of rows can match.
		row(byColumns, "numeric", noTarget), row(byColumns, "mixed", noTarget),
		row(bare, "numeric", noTarget), row(bare, "mixed", noTarget),
		scaling("numeric"), scaling("mixed"),
	}
}

// setUpBuild has both sides serialize a piece at a time and drop it, as a streaming server does.
func (j job) setUpBuild(f *fixture) (ours, rival side, err error) {
	data := j.workload.Data(f.sized(workloadRows))
	source := newArrowSource(data, j.style)
	rival = source.buildSide(f, func(r batchReader) error { return verifyBatches(r, data) })
	return j.buildSide(f, data, false), rival, source.tune(f.plan, source.discard)
}

// setUpScaling sets one table of ten times the rows against one of the usual size.
func (j job) setUpScaling(f *fixture) (ours, rival side, err error) {
	rows := f.sized(workloadRows)
	return j.buildSide(f, j.workload.Data(10*rows), true), j.buildSide(f, j.workload.Data(rows), true), nil
}
