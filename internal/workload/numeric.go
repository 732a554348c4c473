package workload

import "github.com/tablewire/tablewire/datatable"

// Numeric holds rows of the workload that has only fixed-width columns, 40 bytes a row.
type Numeric struct {
	Quantity []int32
	ID       []int64 // the row number
	Price    []float64
	Account  []int64
	Discount []float32
	Score    []float64
}

// NewNumeric returns the first rows of the numeric workload.
func NewNumeric(rows int) *Numeric {
	d := new(Numeric)
	d.generate(0, rows)
	return d
}

// Schema implements [Data].
func (*Numeric) Schema() datatable.Schema {
	return datatable.Schema{
		{Name: "quantity", Type: datatable.TypeInt},
		{Name: "id", Type: datatable.TypeLong},
		{Name: "price", Type: datatable.TypeDouble},
		{Name: "account", Type: datatable.TypeLong},
		{Name: "discount", Type: datatable.TypeFloat},
		{Name: "score", Type: datatable.TypeDouble},
	}
}

// Len implements [Data].
func (d *Numeric) Len() int { return len(d.ID) }

// AppendRows implements [Data].
func (d *Numeric) AppendRows(b *datatable.Builder) error {
	for i := range d.ID {
		b.Int(d.Quantity[i])
		b.Long(d.ID[i])
		b.Double(d.Price[i])
		b.Long(d.Account[i])
		b.Float(d.Discount[i])
		b.Double(d.Score[i])
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// AppendColumns implements [Data].
func (d *Numeric) AppendColumns(b *datatable.Builder) error {
	return b.AppendColumns(
		datatable.Values(d.Quantity), datatable.Values(d.ID), datatable.Values(d.Price),
		datatable.Values(d.Account), datatable.Values(d.Discount), datatable.Values(d.Score))
}

func (d *Numeric) generate(first int64, n int) {
	resize(&d.Quantity, n)
	resize(&d.ID, n)
	resize(&d.Price, n)
	resize(&d.Account, n)
	resize(&d.Discount, n)
	resize(&d.Score, n)
	for i := range n {
		row := first + int64(i)
		a, b := random(row, 0), random(row, 1)
		d.Quantity[i] = int32(a)
		d.ID[i] = row
		d.Price[i] = fraction(a) * 1000
		d.Account[i] = int64(b)
		d.Discount[i] = float32(int32(b&(1<<24-1))) / (1 << 24)
		d.Score[i] = fraction(b)
	}
}

func (d *Numeric) matchers(t *datatable.Table) []matcher {
	return []matcher{
		match(t, 0, &d.Quantity), match(t, 1, &d.ID), match(t, 2, &d.Price),
		match(t, 3, &d.Account), match(t, 4, &d.Discount), match(t, 5, &d.Score),
	}
}
