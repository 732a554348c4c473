// Package tabletest draws tables of any schema for property tests, writes them
// through either of the builder's APIs, and checks what is read back.
package tabletest

import (
	"fmt"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
)

// A Sample is the cells of a generated table.
type Sample struct {
	Schema  datatable.Schema
	Rows    int
	columns []column
}

// Draw returns a sample of one to six columns.
func Draw(t *rapid.T) Sample {
	s := Sample{Rows: rapid.SampledFrom([]int{0, 1, 2, 9, 70, 600, 2100}).Draw(t, "rows")}
	for i := range rapid.IntRange(1, 6).Draw(t, "columns") {
		c := columnMakers[rapid.Uint32().Draw(t, "type")%uint32(len(columnMakers))](t, s.Rows)
		s.columns, s.Schema = append(s.columns, c), append(s.Schema, datatable.Column{Name: fmt.Sprint("c", i), Type: c.typ})
	}
	return s
}

// A Plan says how each stretch of a sample's rows is given to a builder.
type Plan []stretch

type stretch struct {
	end                     int
	byColumns, asDictionary bool
}

// ByRows returns the plan that uses only the row setters.
func (s Sample) ByRows() Plan { return Plan{{end: s.Rows}} }

// DrawPlan returns any mixture of rows, plain vectors and dictionary vectors.
func (s Sample) DrawPlan(t *rapid.T) (plan Plan) {
	for end := 0; end < s.Rows; {
		end = min(s.Rows, end+rapid.SampledFrom([]int{s.Rows, 1 + s.Rows/3, 1 + s.Rows/10, 1}).Draw(t, "stretch"))
		plan = append(plan, stretch{end, rapid.Bool().Draw(t, "by columns"), rapid.Bool().Draw(t, "as dictionary")})
	}
	return plan
}

// Write gives b every row, even after it has failed, and returns its error.
func (s Sample) Write(b *datatable.Builder, plan Plan) (err error) {
	row := 0
	for _, step := range plan {
		if step.byColumns {
			var vectors []datatable.Vector
			for _, c := range s.columns {
				vectors = append(vectors, c.vector(row, step.end, step.asDictionary))
			}
			err, row = b.AppendColumns(vectors...), step.end
		}
		for ; row < step.end; row++ {
			for _, c := range s.columns {
				c.set(b, row)
			}
			err = b.EndRow()
		}
	}
	return err
}

// Check fails the test unless table, through every reader, holds the sample's rows from first on.
func (s Sample) Check(t *rapid.T, table *datatable.Table, first int) {
	require.Equal(t, s.Schema, table.Schema())
	require.LessOrEqual(t, first+table.Rows(), s.Rows)
	for i, c := range s.columns {
		c.check(t, table, i, first)
	}
}
