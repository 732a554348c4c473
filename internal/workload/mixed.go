package workload

import (
	"encoding/binary"
	"sync"

	"github.com/tablewire/tablewire/datatable"
)

const (
	cityCount, cityLength         = 1_000, 12
	customerCount, customerLength = 100_000, 20
	digestLength                  = 32
	tagCount                      = 4
)

var (
	cities    = sync.OnceValue(func() []string { return words("city-", cityCount, cityLength) })
	customers = sync.OnceValue(func() []string { return words("customer-", customerCount, customerLength) })
)

// Mixed holds rows of the workload that has numbers, text, bytes and arrays.
type Mixed struct {
	ID       []int64 // the row number
	Quantity []int32
	Price    []float64
	City     []string  // 1,000 distinct, of 12 bytes
	Customer []string  // 100,000 distinct, of 20 bytes
	Digest   [][]byte  // 32 bytes each
	Tags     [][]int32 // 4 elements each

	// The text columns again, as a column engine holds them: City[i] is
	// Cities[CityID[i]]. The two dictionaries are shared, and read-only.
	Cities, Customers  []string
	CityID, CustomerID []int32

	digests []byte
	tags    []int32
}

// NewMixed returns the first rows of the mixed workload.
func NewMixed(rows int) *Mixed {
	d := new(Mixed)
	d.generate(0, rows)
	return d
}

// Schema implements [Data].
func (*Mixed) Schema() datatable.Schema {
	return datatable.Schema{
		{Name: "id", Type: datatable.TypeLong},
		{Name: "quantity", Type: datatable.TypeInt},
		{Name: "price", Type: datatable.TypeDouble},
		{Name: "city", Type: datatable.TypeString},
		{Name: "customer", Type: datatable.TypeString},
		{Name: "digest", Type: datatable.TypeBytes},
		{Name: "tags", Type: datatable.TypeIntArray},
	}
}

// Len implements [Data].
func (d *Mixed) Len() int { return len(d.ID) }

// AppendRows implements [Data].
func (d *Mixed) AppendRows(b *datatable.Builder) error {
	for i := range d.ID {
		b.Long(d.ID[i])
		b.Int(d.Quantity[i])
		b.Double(d.Price[i])
		b.String(d.City[i])
		b.String(d.Customer[i])
		b.Bytes(d.Digest[i])
		b.IntArray(d.Tags[i])
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// AppendColumns implements [Data].
func (d *Mixed) AppendColumns(b *datatable.Builder) error {
	return d.appendWith(b, datatable.Values(d.City), datatable.Values(d.Customer))
}

// AppendDictionaries is like AppendColumns, but gives the text as dictionaries and ids.
func (d *Mixed) AppendDictionaries(b *datatable.Builder) error {
	return d.appendWith(b, datatable.Dictionary(d.Cities, d.CityID), datatable.Dictionary(d.Customers, d.CustomerID))
}

func (d *Mixed) appendWith(b *datatable.Builder, city, customer datatable.Vector) error {
	return b.AppendColumns(
		datatable.Values(d.ID), datatable.Values(d.Quantity), datatable.Values(d.Price),
		city, customer, datatable.Values(d.Digest), datatable.Values(d.Tags))
}

func (d *Mixed) generate(first int64, n int) {
	d.resize(n)
	d.Cities, d.Customers = cities(), customers()
	for i := range n {
		row := first + int64(i)
		numbers, text := random(row, 0), random(row, 1)
		d.ID[i] = row
		d.Quantity[i] = int32(numbers)
		d.Price[i] = fraction(numbers) * 1000
		d.CityID[i] = int32(uint32(text) % cityCount)
		d.CustomerID[i] = int32(uint32(text>>32) % customerCount)
		d.City[i], d.Customer[i] = d.Cities[d.CityID[i]], d.Customers[d.CustomerID[i]]
		for j := range digestLength / 8 {
			binary.LittleEndian.PutUint64(d.Digest[i][8*j:], random(row, uint64(2+j)))
		}
		tags := random(row, 6)
		for j := range tagCount {
			d.Tags[i][j] = int32(uint16(tags >> (16 * j)))
		}
	}
}

func (d *Mixed) resize(n int) {
	if n == d.Len() {
		return
	}
	resize(&d.ID, n)
	resize(&d.Quantity, n)
	resize(&d.Price, n)
	resize(&d.City, n)
	resize(&d.Customer, n)
	resize(&d.CityID, n)
	resize(&d.CustomerID, n)
	resize(&d.Digest, n)
	resize(&d.Tags, n)
	resize(&d.digests, n*digestLength)
	resize(&d.tags, n*tagCount)
	for i := range n {
		d.Digest[i] = d.digests[i*digestLength:][:digestLength:digestLength]
		d.Tags[i] = d.tags[i*tagCount:][:tagCount:tagCount]
	}
}

func (d *Mixed) matchers(t *datatable.Table) []matcher {
	return []matcher{
		match(t, 0, &d.ID), match(t, 1, &d.Quantity), match(t, 2, &d.Price),
		match(t, 3, &d.City), match(t, 4, &d.Customer),
		matchFunc(t, 5, &d.Digest, equalSlices), matchFunc(t, 6, &d.Tags, equalSlices),
	}
}
