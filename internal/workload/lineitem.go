package workload

import (
	"slices"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// Lineitem holds rows of the largest table of TPC-H, a benchmark of the Transaction Processing
// Performance Council. The columns and their distributions are those of its specification, at
// scale factor 1. The rows are not dbgen's, so figures cannot be compared with TPC-H results.
type Lineitem struct {
	OrderKey, PartKey, SupplierKey         []int64
	LineNumber                             []int32
	Quantity, ExtendedPrice, Discount, Tax []datatable.Decimal128
	ReturnFlag, LineStatus                 []string
	ShipDate, CommitDate, ReceiptDate      []time.Time
	ShipInstruct, ShipMode, Comment        []string
}

// NewLineitem returns the first rows of the lineitem workload.
func NewLineitem(rows int) *Lineitem {
	d := new(Lineitem)
	d.generate(0, rows)
	return d
}

// Schema implements [Data].
func (*Lineitem) Schema() datatable.Schema {
	money := datatable.Logical{Kind: datatable.KindDecimal, Precision: 15, Scale: 2}
	date := datatable.Logical{Kind: datatable.KindDate}
	return datatable.Schema{
		{Name: "l_orderkey", Type: datatable.TypeLong},
		{Name: "l_partkey", Type: datatable.TypeLong},
		{Name: "l_suppkey", Type: datatable.TypeLong},
		{Name: "l_linenumber", Type: datatable.TypeInt},
		money.Column("l_quantity"), money.Column("l_extendedprice"), money.Column("l_discount"), money.Column("l_tax"),
		{Name: "l_returnflag", Type: datatable.TypeString},
		{Name: "l_linestatus", Type: datatable.TypeString},
		date.Column("l_shipdate"), date.Column("l_commitdate"), date.Column("l_receiptdate"),
		{Name: "l_shipinstruct", Type: datatable.TypeString},
		{Name: "l_shipmode", Type: datatable.TypeString},
		{Name: "l_comment", Type: datatable.TypeString},
	}
}

// Len implements [Data].
func (d *Lineitem) Len() int { return len(d.OrderKey) }

// AppendRows implements [Data].
func (d *Lineitem) AppendRows(b *datatable.Builder) error {
	for i := range d.OrderKey {
		b.Long(d.OrderKey[i])
		b.Long(d.PartKey[i])
		b.Long(d.SupplierKey[i])
		b.Int(d.LineNumber[i])
		b.Decimal128(d.Quantity[i])
		b.Decimal128(d.ExtendedPrice[i])
		b.Decimal128(d.Discount[i])
		b.Decimal128(d.Tax[i])
		b.String(d.ReturnFlag[i])
		b.String(d.LineStatus[i])
		b.Timestamp(d.ShipDate[i])
		b.Timestamp(d.CommitDate[i])
		b.Timestamp(d.ReceiptDate[i])
		b.String(d.ShipInstruct[i])
		b.String(d.ShipMode[i])
		b.String(d.Comment[i])
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// AppendColumns implements [Data].
func (d *Lineitem) AppendColumns(b *datatable.Builder) error {
	return b.AppendColumns(
		datatable.Values(d.OrderKey), datatable.Values(d.PartKey), datatable.Values(d.SupplierKey), datatable.Values(d.LineNumber),
		datatable.Values(d.Quantity), datatable.Values(d.ExtendedPrice), datatable.Values(d.Discount), datatable.Values(d.Tax),
		datatable.Values(d.ReturnFlag), datatable.Values(d.LineStatus),
		datatable.Values(d.ShipDate), datatable.Values(d.CommitDate), datatable.Values(d.ReceiptDate),
		datatable.Values(d.ShipInstruct), datatable.Values(d.ShipMode), datatable.Values(d.Comment))
}

func (d *Lineitem) matchers(t *datatable.Table) []matcher {
	exact := func(column int, want *[]datatable.Decimal128) matcher {
		return matchFunc(t, column, want, slices.Equal)
	}
	sameDay := func(column int, want *[]time.Time) matcher {
		return matchFunc(t, column, want, func(a, b []time.Time) bool { return slices.EqualFunc(a, b, time.Time.Equal) })
	}
	return []matcher{
		match(t, 0, &d.OrderKey), match(t, 1, &d.PartKey), match(t, 2, &d.SupplierKey), match(t, 3, &d.LineNumber),
		exact(4, &d.Quantity), exact(5, &d.ExtendedPrice), exact(6, &d.Discount), exact(7, &d.Tax),
		match(t, 8, &d.ReturnFlag), match(t, 9, &d.LineStatus),
		sameDay(10, &d.ShipDate), sameDay(11, &d.CommitDate), sameDay(12, &d.ReceiptDate),
		match(t, 13, &d.ShipInstruct), match(t, 14, &d.ShipMode), match(t, 15, &d.Comment),
	}
}
