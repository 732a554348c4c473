package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablewire/tablewire/datatable"
)

// The matrix has many cells, so each gets fewer rows, fewer turns and shorter ones.
const matrixRows, matrixRounds, matrixTurnsPerTurn = 200_000, 5, 5

// A nullMask is empty if no cell is null.
type nullMask []bool

func (m nullMask) has(row int) bool { return row < len(m) && m[row] }

// cells are the Go values from which both sides start.
type cells[T any] struct {
	values  []T
	nulls   nullMask
	longest int // the most bytes or elements in a value, for which Arrow reserves room
}

func (c cells[T]) slice(from, to int) cells[T] {
	c.values, c.nulls = c.values[from:to], c.nulls[min(from, len(c.nulls)):min(to, len(c.nulls))]
	return c
}

// equal reports whether a column has these cells.
func (c cells[T]) equal(isNull func(row int) bool, at func(row int) T) bool {
	for i, want := range c.values {
		if isNull(i) != c.nulls.has(i) || !isNull(i) && !reflect.DeepEqual(at(i), want) {
			return false
		}
	}
	return true
}

// A shape is one kind of column, and how each side builds it.
type shape[T datatable.Value] struct {
	column   datatable.Column
	longest  int
	generate func(r *rand.Rand, rows int) []T
	set      func(*datatable.Builder, cells[T])
	append   func(array.Builder, cells[T])
	arrowAt  func(column arrow.Array, row int) T
}

// comparisons returns the shape without nulls, and with 30% at random.
func (s shape[T]) comparisons(name string) []comparison {
	cell := func(name string, hasNulls bool) comparison {
		return comparison{name: "matrix/" + name, unit: nanosecondsPerRow, target: 0.6, mostRounds: matrixRounds, setUp: func(f *fixture) (ours, rival side, err error) {
			f.turnTime /= matrixTurnsPerTurn
			r, rows := rand.New(rand.NewPCG(1, 2)), f.sized(matrixRows)
			c := cells[T]{values: s.generate(r, rows), longest: s.longest}
			if hasNulls {
				c.nulls = drawn(func(r *rand.Rand) bool { return r.IntN(100) < 30 })(r, rows)
			}
			rival, err = s.arrowSide(f, c)
			return s.tableSide(f, c), rival, err
		}}
	}
	return []comparison{cell(name, false), cell(name+"/nulls", true)}
}

func (s shape[T]) tableSide(f *fixture, c cells[T]) side {
	fill := func(b *datatable.Builder) { s.set(b, c) }
	return streamSide(f, datatable.Schema{s.column}, len(c.values), fill, func(table *datatable.Table, first int) error {
		reader, err := datatable.Read[T](table, 0)
		if err == nil && !c.slice(first, first+table.Rows()).equal(reader.IsNull, reader.At) {
			return fmt.Errorf("the block at row %d differs from the workload", first)
		}
		return err
	})
}

func (s shape[T]) arrowSide(f *fixture, c cells[T]) (side, error) {
	source := sourceOf(datatable.Schema{s.column}, len(c.values))
	b := array.NewRecordBuilder(source.allocator, source.schema)
	source.maker = makerFunc(func(from, to int) arrow.RecordBatch {
		b.Field(0).Resize(to - from)
		s.append(b.Field(0), c.slice(from, to))
		return b.NewRecordBatch()
	})
	return source.buildSide(f, func(r batchReader) error {
		return verifyEachBatch(r, len(c.values), func(columns []arrow.Array, from, to int) bool {
			return c.slice(from, to).equal(columns[0].IsNull, func(row int) T { return s.arrowAt(columns[0], row) })
		})
	}), source.tune(f.plan, source.discard)
}
