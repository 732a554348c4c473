package main

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

const secondsPerDay = 24 * 60 * 60

// date32 is for midnight in UTC. arrow.Date32FromTime takes any time, and is several times slower.
func date32(t time.Time) arrow.Date32 { return arrow.Date32(t.Unix() / secondsPerDay) }

func arrowDecimal(d datatable.Decimal128) decimal128.Num { return decimal128.New(d.Hi, d.Lo) }

func appendLineitem(b *array.RecordBuilder, d *workload.Lineitem, from, to int) {
	key := func(i int) *array.Int64Builder { return b.Field(i).(*array.Int64Builder) }
	money := func(i int) *array.Decimal128Builder { return b.Field(i).(*array.Decimal128Builder) }
	date := func(i int) *array.Date32Builder { return b.Field(i).(*array.Date32Builder) }
	text := func(i, longest int) *array.StringBuilder {
		field := b.Field(i).(*array.StringBuilder)
		field.ReserveData((to - from) * longest) // UnsafeAppend never grows a buffer
		return field
	}
	order, part, supplier, line := key(0), key(1), key(2), b.Field(3).(*array.Int32Builder)
	quantity, price, discount, tax := money(4), money(5), money(6), money(7)
	flag, status, shipped, committed, received := text(8, 1), text(9, 1), date(10), date(11), date(12)
	instruction, mode, comment := text(13, 17), text(14, 7), text(15, 43)
	for i := from; i < to; i++ {
		order.UnsafeAppend(d.OrderKey[i])
		part.UnsafeAppend(d.PartKey[i])
		supplier.UnsafeAppend(d.SupplierKey[i])
		line.UnsafeAppend(d.LineNumber[i])
		quantity.UnsafeAppend(arrowDecimal(d.Quantity[i]))
		price.UnsafeAppend(arrowDecimal(d.ExtendedPrice[i]))
		discount.UnsafeAppend(arrowDecimal(d.Discount[i]))
		tax.UnsafeAppend(arrowDecimal(d.Tax[i]))
		flag.UnsafeAppend(borrowBytes(d.ReturnFlag[i]))
		status.UnsafeAppend(borrowBytes(d.LineStatus[i]))
		shipped.UnsafeAppend(date32(d.ShipDate[i]))
		committed.UnsafeAppend(date32(d.CommitDate[i]))
		received.UnsafeAppend(date32(d.ReceiptDate[i]))
		instruction.UnsafeAppend(borrowBytes(d.ShipInstruct[i]))
		mode.UnsafeAppend(borrowBytes(d.ShipMode[i]))
		comment.UnsafeAppend(borrowBytes(d.Comment[i]))
	}
}

func lineitemEquals(c []arrow.Array, d *workload.Lineitem, from, to int) bool {
	money := func(i int, want []datatable.Decimal128) bool { return holds(c[i], mapped(want[from:to], arrowDecimal)) }
	dates := func(i int, want []time.Time) bool { return holds(c[i], mapped(want[from:to], arrow.Date32FromTime)) }
	return holds(c[0], d.OrderKey[from:to]) && holds(c[1], d.PartKey[from:to]) && holds(c[2], d.SupplierKey[from:to]) && holds(c[3], d.LineNumber[from:to]) &&
		money(4, d.Quantity) && money(5, d.ExtendedPrice) && money(6, d.Discount) && money(7, d.Tax) &&
		holds(c[8], d.ReturnFlag[from:to]) && holds(c[9], d.LineStatus[from:to]) &&
		dates(10, d.ShipDate) && dates(11, d.CommitDate) && dates(12, d.ReceiptDate) &&
		holds(c[13], d.ShipInstruct[from:to]) && holds(c[14], d.ShipMode[from:to]) && holds(c[15], d.Comment[from:to])
}

func mapped[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}
