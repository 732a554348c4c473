package workload

import (
	"fmt"
	"slices"

	"github.com/tablewire/tablewire/datatable"
)

// A Checker compares the tables of one result, in order, with a workload.
type Checker struct {
	expected Data
	rows     int64
}

// NewChecker returns a checker that expects the workload's first row next.
func (w Workload) NewChecker() *Checker { return &Checker{expected: w.empty()} }

// Rows returns how many rows have passed. Only the caller knows how many should.
func (c *Checker) Rows() int64 { return c.rows }

// Check compares every cell of table with the workload's next rows. It passes
// a metadata-only table, such as ends a stream.
func (c *Checker) Check(table *datatable.Table) error {
	if !table.HasSchema() {
		return nil
	}
	schema := c.expected.Schema()
	if !slices.Equal(table.Schema(), schema) {
		return fmt.Errorf("workload: got the columns %v, want %v", table.Schema(), schema)
	}
	matchers := c.expected.matchers(table)
	for start := 0; start < table.Rows(); start += batchRows {
		c.expected.generate(c.rows, min(table.Rows()-start, batchRows))
		for column, matches := range matchers {
			if err := matches(start, c.rows); err != nil {
				return fmt.Errorf("workload: column %q, %w", schema[column].Name, err)
			}
		}
		c.rows += int64(c.expected.Len())
	}
	return nil
}

// A matcher compares a table's column, from the row start on, with the current
// batch, whose first row has the number first.
type matcher func(start int, first int64) error

func match[T int32 | int64 | float32 | float64 | string](table *datatable.Table, column int, want *[]T) matcher {
	return matchFunc(table, column, want, slices.Equal)
}

func equalSlices[E comparable](a, b [][]E) bool { return slices.EqualFunc(a, b, slices.Equal) }

func matchFunc[T datatable.Value](table *datatable.Table, column int, want *[]T, equal func(a, b []T) bool) matcher {
	reader, err := datatable.Read[T](table, column)
	var got []T
	return func(start int, first int64) error {
		if err != nil {
			return err
		}
		resize(&got, len(*want))
		reader.Fill(got, start)
		if equal(got, *want) {
			return nil
		}
		i := 0
		for equal(got[i:i+1], (*want)[i:i+1]) {
			i++
		}
		return fmt.Errorf("row %d: got %v, want %v", first+int64(i), got[i], (*want)[i])
	}
}
