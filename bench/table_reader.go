package main

import (
	"github.com/tablewire/tablewire/datatable"
)

const readBatch = 512

// A tableReader reads tables as the manual advises: a batch of each column in turn.
type tableReader struct {
	columns []columnSummer // from the first table, since all are of one workload

	ints     [readBatch]int32
	longs    [readBatch]int64
	floats   [readBatch]float32
	doubles  [readBatch]float64
	decimals [readBatch]datatable.Decimal128
	texts    [readBatch]datatable.Borrowed
	arrays   [readBatch][]int32
}

func (r *tableReader) digest(table *datatable.Table) (total digest, err error) {
	if r.columns == nil {
		for _, column := range table.Schema() {
			r.columns = append(r.columns, r.summerOf(column.Type))
		}
	}
	for i, column := range r.columns {
		if err := column.open(table, i); err != nil {
			return 0, err
		}
	}
	for row := 0; row < table.Rows(); row += readBatch {
		for _, column := range r.columns {
			total += column.sumFrom(row)
		}
	}
	return total, nil
}

func (r *tableReader) summerOf(t datatable.Type) columnSummer {
	switch t {
	case datatable.TypeInt: // a date too, as days, which is how Arrow's reader takes it
		return summing(datatable.Read[int32], r.ints[:], sumNumbers)
	case datatable.TypeLong:
		return summing(datatable.Read[int64], r.longs[:], sumNumbers)
	case datatable.TypeFloat:
		return summing(datatable.Read[float32], r.floats[:], sumFloats)
	case datatable.TypeDouble:
		return summing(datatable.Read[float64], r.doubles[:], sumDoubles)
	case datatable.TypeBigDecimal:
		return summing(datatable.Read[datatable.Decimal128], r.decimals[:], sumDecimals)
	case datatable.TypeIntArray:
		return summing(datatable.Read[[]int32], r.arrays[:], sumArrays)
	default:
		return summing(datatable.ReadBorrowed, r.texts[:], sumTexts)
	}
}

// A columnSummer sums one batch at a time of the column that it last opened.
type columnSummer struct {
	open    func(table *datatable.Table, column int) error
	sumFrom func(row int) digest
}

func summing[T any](open func(*datatable.Table, int) (*datatable.Reader[T], error), batch []T, sum func([]T) digest) columnSummer {
	var reader *datatable.Reader[T]
	return columnSummer{
		open: func(table *datatable.Table, column int) (err error) {
			reader, err = open(table, column)
			return err
		},
		sumFrom: func(row int) digest { return sum(batch[:reader.Fill(batch, row)]) },
	}
}
