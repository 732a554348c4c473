package main

import (
	"fmt"
	"math"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// A digest is what "reading every cell" means on both sides: a sum over each
// number's bits, each array element, and each text's length and end bytes.
type digest uint64

func sumNumbers[T ~int32 | int64](values []T) (d digest) {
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

func sumDecimals(values []datatable.Decimal128) (d digest) {
	for _, v := range values {
		d += digest(v.Hi) + digest(v.Lo)
	}
	return d
}

func sumDays(dates []time.Time) (d digest) {
	for _, date := range dates {
		d += digest(date.Unix() / secondsPerDay)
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
	if d, ok := data.(*workload.Lineitem); ok {
		return sumNumbers(d.OrderKey) + sumNumbers(d.PartKey) + sumNumbers(d.SupplierKey) + sumNumbers(d.LineNumber) +
			sumDecimals(d.Quantity) + sumDecimals(d.ExtendedPrice) + sumDecimals(d.Discount) + sumDecimals(d.Tax) +
			sumDays(d.ShipDate) + sumDays(d.CommitDate) + sumDays(d.ReceiptDate) +
			sumTexts(d.ReturnFlag) + sumTexts(d.LineStatus) + sumTexts(d.ShipInstruct) + sumTexts(d.ShipMode) + sumTexts(d.Comment)
	}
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
