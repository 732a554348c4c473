package main

import (
	"fmt"
	"math"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// A numericRow is a row of the numeric workload.
type numericRow struct {
	Quantity int32   `table:"quantity" arrow:"quantity" json:"quantity"`
	ID       int64   `table:"id" arrow:"id" json:"id"`
	Price    float64 `table:"price" arrow:"price" json:"price"`
	Account  int64   `table:"account" arrow:"account" json:"account"`
	Discount float32 `table:"discount" arrow:"discount" json:"discount"`
	Score    float64 `table:"score" arrow:"score" json:"score"`
}

func numericRowAt(d *workload.Numeric, i int) numericRow {
	return numericRow{d.Quantity[i], d.ID[i], d.Price[i], d.Account[i], d.Discount[i], d.Score[i]}
}

func structComparisons() []comparison {
	return []comparison{
		{name: "build/structs/numeric", unit: nanosecondsPerRow, target: 2.5, setUp: againstStructWays(byArreflect, byReflection)},
		// This rival uses reflection only to find each field's offset, and reads it through package unsafe.
		{name: "build/structs-unsafe/numeric", unit: nanosecondsPerRow, target: noTarget, setUp: againstStructWays(byOffsets)},
	}
}

// A structWay makes batches of a slice of structs, with no code for their type.
type structWay func(*arrowSource, []numericRow) makerFunc

// againstStructWays has the rival take whichever of the ways is fastest.
func againstStructWays(ways ...structWay) func(*fixture) (ours, rival side, err error) {
	return func(f *fixture) (ours, rival side, err error) {
		data := workload.NewNumeric(f.sized(workloadRows))
		rows := make([]numericRow, data.Len())
		for i := range rows {
			rows[i] = numericRowAt(data, i)
		}
		least := math.Inf(1)
		for _, way := range ways {
			source := sourceOf(data.Schema(), len(rows))
			source.maker = way(source, rows)
			candidate := source.buildSide(f, func(r batchReader) error { return verifyBatches(r, data) })
			if err := candidate.check(); err != nil {
				return ours, rival, err
			}
			seconds, err := source.tuneBy(f.plan, source.discard, wallTime)
			if err != nil {
				return ours, rival, err
			}
			if seconds < least {
				least, rival = seconds, candidate
			}
		}
		ours, err = writeStructs(f, rows)
		return ours, rival, err
	}
}

func writeStructs(f *fixture, rows []numericRow) (side, error) {
	schema, err := datatable.SchemaOf[numericRow]()
	fill := func(b *datatable.Builder) {
		_ = datatable.WriteSlice(func(datatable.Schema) *datatable.Builder { return b }, rows) // Finish reports its error
	}
	return streamSide(f, schema, len(rows), fill, func(table *datatable.Table, next int) error {
		for got, err := range datatable.Scan[numericRow](table) {
			if err != nil {
				return err
			}
			if got != rows[next] {
				return fmt.Errorf("row %d: got %v, want %v", next, got, rows[next])
			}
			next++
		}
		return nil
	}), err
}
