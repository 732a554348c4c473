package main

import (
	"encoding/hex"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// textRows are a workload's rows as the standard encoders take them. Each call reuses the last one's result.
type textRows struct {
	schema datatable.Schema
	count  int
	object func(row int) any // a pointer to a struct, which encoding/json takes fastest
	record func(row int) []string
}

func (r textRows) names() []string {
	return mapped(r.schema, func(c datatable.Column) string { return c.Name })
}

func newTextRows(data workload.Data) textRows {
	rows := textRows{schema: data.Schema(), count: data.Len()}
	switch d := data.(type) {
	case *workload.Numeric:
		rows.object, rows.record = numericText(d)
	case *workload.Mixed:
		rows.object, rows.record = mixedText(d)
	case *workload.Lineitem:
		rows.object, rows.record = lineitemText(d)
	}
	return rows
}

func numericText(d *workload.Numeric) (object func(int) any, record func(int) []string) {
	var row numericRow
	var fields [6]string
	object = func(i int) any {
		row = numericRowAt(d, i)
		return &row
	}
	return object, func(i int) []string {
		fields = [...]string{
			intText(d.Quantity[i]), intText(d.ID[i]), doubleText(d.Price[i]), intText(d.Account[i]),
			strconv.FormatFloat(float64(d.Discount[i]), 'g', -1, 32), doubleText(d.Score[i]),
		}
		return fields[:]
	}
}

type mixedRow struct {
	ID       int64   `json:"id"`
	Quantity int32   `json:"quantity"`
	Price    float64 `json:"price"`
	City     string  `json:"city"`
	Customer string  `json:"customer"`
	Digest   string  `json:"digest"`
	Tags     []int32 `json:"tags"`
}

func mixedText(d *workload.Mixed) (object func(int) any, record func(int) []string) {
	var row mixedRow
	var fields [7]string
	object = func(i int) any {
		row = mixedRow{d.ID[i], d.Quantity[i], d.Price[i], d.City[i], d.Customer[i], hex.EncodeToString(d.Digest[i]), d.Tags[i]}
		return &row
	}
	return object, func(i int) []string {
		fields = [...]string{
			intText(d.ID[i]), intText(d.Quantity[i]), doubleText(d.Price[i]), d.City[i], d.Customer[i],
			hex.EncodeToString(d.Digest[i]), listText(d.Tags[i]),
		}
		return fields[:]
	}
}

type lineitemRow struct {
	OrderKey      int64  `json:"l_orderkey"`
	PartKey       int64  `json:"l_partkey"`
	SupplierKey   int64  `json:"l_suppkey"`
	LineNumber    int32  `json:"l_linenumber"`
	Quantity      string `json:"l_quantity"`
	ExtendedPrice string `json:"l_extendedprice"`
	Discount      string `json:"l_discount"`
	Tax           string `json:"l_tax"`
	ReturnFlag    string `json:"l_returnflag"`
	LineStatus    string `json:"l_linestatus"`
	ShipDate      string `json:"l_shipdate"`
	CommitDate    string `json:"l_commitdate"`
	ReceiptDate   string `json:"l_receiptdate"`
	ShipInstruct  string `json:"l_shipinstruct"`
	ShipMode      string `json:"l_shipmode"`
	Comment       string `json:"l_comment"`
}

func lineitemText(d *workload.Lineitem) (object func(int) any, record func(int) []string) {
	var row lineitemRow
	var fields [16]string
	object = func(i int) any {
		row = lineitemRow{
			d.OrderKey[i], d.PartKey[i], d.SupplierKey[i], d.LineNumber[i],
			centsText(d.Quantity[i]), centsText(d.ExtendedPrice[i]), centsText(d.Discount[i]), centsText(d.Tax[i]),
			d.ReturnFlag[i], d.LineStatus[i], dateText(d.ShipDate[i]), dateText(d.CommitDate[i]), dateText(d.ReceiptDate[i]),
			d.ShipInstruct[i], d.ShipMode[i], d.Comment[i],
		}
		return &row
	}
	return object, func(i int) []string {
		fields = [...]string{
			intText(d.OrderKey[i]), intText(d.PartKey[i]), intText(d.SupplierKey[i]), intText(d.LineNumber[i]),
			centsText(d.Quantity[i]), centsText(d.ExtendedPrice[i]), centsText(d.Discount[i]), centsText(d.Tax[i]),
			d.ReturnFlag[i], d.LineStatus[i], dateText(d.ShipDate[i]), dateText(d.CommitDate[i]), dateText(d.ReceiptDate[i]),
			d.ShipInstruct[i], d.ShipMode[i], d.Comment[i],
		}
		return fields[:]
	}
}

func intText[T int32 | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func doubleText(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// centsText knows that lineitem's amounts are small, and never negative.
func centsText(d datatable.Decimal128) string {
	var room [24]byte
	return string(append(strconv.AppendUint(room[:0], d.Lo/100, 10), '.', byte('0'+d.Lo/10%10), byte('0'+d.Lo%10)))
}

// dateText cuts an RFC 3339 time short, since package time has a fast path for that layout and none for DateOnly.
func dateText(t time.Time) string {
	var room [32]byte
	return string(t.AppendFormat(room[:0], time.RFC3339)[:len(time.DateOnly)])
}

func listText(values []int32) string {
	text := append(make([]byte, 0, 64), '[')
	for i, v := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(v), 10)
	}
	return string(append(text, ']'))
}
