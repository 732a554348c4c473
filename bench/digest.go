package main

import (
	"fmt"
	"math"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// A digest is what "reading every cell" means on both sides: a sum over each
// number's bits, each array element, and each text's length and end bytes.
type digest uint64

func sumNumbers[T int32 | int64](values []T) (d digest) {
	for _, v := range values {
		d += digest(v)
	}
	return d
}

func sumFloats(values []float32) (d digest) {
	for _, v := range values {
		d += digest(math.Float32bits(v))
	}
	return d
}

func sumDoubles(values []float64) (d digest) {
	for _, v := range values {
		d += digest(math.Float64bits(v))
	}
	return d
}

func sumText[T ~string | ~[]byte](text T) digest {
	if len(text) == 0 {
		return 0
	}
	return digest(len(text)) + digest(text[0]) + digest(text[len(text)-1])
}

func sumTexts[T ~string | ~[]byte](values []T) (d digest) {
	for _, v := range values {
		d += sumText(v)
	}
	return d
}

func sumArrays(values [][]int32) (d digest) {
	for _, v := range values {
		d += sumNumbers(v)
	}
	return d
}

func digestOf(data workload.Data) digest {
	if d, ok := data.(*workload.Mixed); ok {
		return sumNumbers(d.ID) + sumNumbers(d.Quantity) + sumDoubles(d.Price) + sumTexts(d.City) + sumTexts(d.Customer) + sumTexts(d.Digest) + sumArrays(d.Tags)
	}
	d := data.(*workload.Numeric)
	return sumNumbers(d.Quantity) + sumNumbers(d.ID) + sumDoubles(d.Price) + sumNumbers(d.Account) + sumFloats(d.Discount) + sumDoubles(d.Score)
}

func (d digest) expect(want digest) error {
	if d != want {
		return fmt.Errorf("the cells sum to %#x, want %#x", uint64(d), uint64(want))
	}
	return nil
}

const readBatch = 512

// A tableReader reads tables as the manual advises: a batch of each column in turn.
type tableReader struct {
	ints    [readBatch]int32
	longs   [readBatch]int64
	floats  [readBatch]float32
	doubles [readBatch]float64
	texts   [readBatch]datatable.Borrowed
	arrays  [readBatch][]int32
}

func (r *tableReader) digest(table *datatable.Table) (total digest, err error) {
	schema := table.Schema()
	columns := make([]func(row int) digest, len(schema))
	for i, column := range schema {
		switch column.Type {
		case datatable.TypeInt:
			columns[i], err = summing(datatable.Read[int32], table, i, r.ints[:], sumNumbers)
		case datatable.TypeLong:
			columns[i], err = summing(datatable.Read[int64], table, i, r.longs[:], sumNumbers)
		case datatable.TypeFloat:
			columns[i], err = summing(datatable.Read[float32], table, i, r.floats[:], sumFloats)
		case datatable.TypeDouble:
			columns[i], err = summing(datatable.Read[float64], table, i, r.doubles[:], sumDoubles)
		case datatable.TypeIntArray:
			columns[i], err = summing(datatable.Read[[]int32], table, i, r.arrays[:], sumArrays)
		default:
			columns[i], err = summing(datatable.ReadBorrowed, table, i, r.texts[:], sumTexts)
		}
		if err != nil {
			return 0, err
		}
	}
	for row := 0; row < table.Rows(); row += readBatch {
		for _, sum := range columns {
			total += sum(row)
		}
	}
	return total, nil
}

func summing[T any](open func(*datatable.Table, int) (*datatable.Reader[T], error), table *datatable.Table, column int, batch []T, sum func([]T) digest) (func(int) digest, error) {
	reader, err := open(table, column)
	return func(row int) digest { return sum(batch[:reader.Fill(batch, row)]) }, err
}
