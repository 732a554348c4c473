package main

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// A pooledAllocator keeps arrow-go's buffers by power of two, and does not even zero them.
type pooledAllocator struct {
	mu   sync.Mutex
	free [bits.UintSize][][]byte
}

func sizeClass(size int) int { return bits.Len(uint(max(size, 64) - 1)) }

func (a *pooledAllocator) Allocate(size int) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	free := &a.free[sizeClass(size)]
	if last := len(*free) - 1; last >= 0 {
		defer func() { *free = (*free)[:last] }()
		return (*free)[last][:size]
	}
	return make([]byte, size, 1<<sizeClass(size))
}

func (a *pooledAllocator) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		return old[:size]
	}
	defer a.Free(old)
	larger := a.Allocate(size)
	copy(larger, old)
	return larger
}

func (a *pooledAllocator) Free(buffer []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if class := sizeClass(cap(buffer)); cap(buffer) == 1<<class {
		a.free[class] = append(a.free[class], buffer)
	}
}

// arrowSchema uses plain strings, which arrow-go builds faster than dictionaries.
func arrowSchema(schema datatable.Schema) *arrow.Schema {
	types := map[datatable.Type]arrow.DataType{
		datatable.TypeInt: arrow.PrimitiveTypes.Int32, datatable.TypeLong: arrow.PrimitiveTypes.Int64,
		datatable.TypeFloat: arrow.PrimitiveTypes.Float32, datatable.TypeDouble: arrow.PrimitiveTypes.Float64,
		datatable.TypeString: arrow.BinaryTypes.String, datatable.TypeBytes: arrow.BinaryTypes.Binary,
		datatable.TypeIntArray: arrow.ListOf(arrow.PrimitiveTypes.Int32),
	}
	var fields []arrow.Field
	for _, column := range schema {
		fields = append(fields, arrow.Field{Name: column.Name, Type: types[column.Type]})
	}
	return arrow.NewSchema(fields, nil)
}

// An arrowSource makes a workload's record batches.
type arrowSource struct {
	data      workload.Data
	byColumns bool
	batchRows int
	schema    *arrow.Schema
	allocator *pooledAllocator

	// A batch's lists, flattened so that they are appended at once.
	offsets, elements []int32
	valid             []bool
}

func newArrowSource(data workload.Data, byColumns bool) *arrowSource {
	return &arrowSource{data: data, byColumns: byColumns, batchRows: 16 << 10, schema: arrowSchema(data.Schema()), allocator: new(pooledAllocator)}
}

// tune picks the batch size with which job runs fastest.
func (s *arrowSource) tune(p plan, job func() error) error {
	var best cost
	var bestRows int
	for _, s.batchRows = range []int{2 << 10, 4 << 10, 8 << 10, 16 << 10, 64 << 10} {
		c, err := p.repeat(job)
		if err != nil {
			return err
		}
		if bestRows == 0 || c.seconds < best.seconds {
			best, bestRows = c, s.batchRows
		}
	}
	s.batchRows = bestRows
	return nil
}

func (s *arrowSource) writeTo(write func(arrow.RecordBatch) error) error {
	b := array.NewRecordBuilder(s.allocator, s.schema)
	defer b.Release()
	for from := 0; from < s.data.Len(); from += s.batchRows {
		to := min(from+s.batchRows, s.data.Len())
		b.Reserve(to - from)
		switch d := s.data.(type) {
		case *workload.Numeric:
			appendNumeric(b, d, from, to, s.byColumns)
		case *workload.Mixed:
			s.appendMixed(b, d, from, to)
		}
		batch := b.NewRecordBatch()
		err := write(batch)
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
}

func appendNumeric(b *array.RecordBuilder, d *workload.Numeric, from, to int, byColumns bool) {
	quantity, id, price := b.Field(0).(*array.Int32Builder), b.Field(1).(*array.Int64Builder), b.Field(2).(*array.Float64Builder)
	account, discount, score := b.Field(3).(*array.Int64Builder), b.Field(4).(*array.Float32Builder), b.Field(5).(*array.Float64Builder)
	if byColumns {
		quantity.AppendValues(d.Quantity[from:to], nil)
		id.AppendValues(d.ID[from:to], nil)
		price.AppendValues(d.Price[from:to], nil)
		account.AppendValues(d.Account[from:to], nil)
		discount.AppendValues(d.Discount[from:to], nil)
		score.AppendValues(d.Score[from:to], nil)
		return
	}
	for i := from; i < to; i++ {
		quantity.Append(d.Quantity[i])
		id.Append(d.ID[i])
		price.Append(d.Price[i])
		account.Append(d.Account[i])
		discount.Append(d.Discount[i])
		score.Append(d.Score[i])
	}
}

func (s *arrowSource) appendMixed(b *array.RecordBuilder, d *workload.Mixed, from, to int) {
	id, quantity, price := b.Field(0).(*array.Int64Builder), b.Field(1).(*array.Int32Builder), b.Field(2).(*array.Float64Builder)
	city, customer, hash := b.Field(3).(*array.StringBuilder), b.Field(4).(*array.StringBuilder), b.Field(5).(*array.BinaryBuilder)
	tags := b.Field(6).(*array.ListBuilder)
	tag, rows := tags.ValueBuilder().(*array.Int32Builder), to-from
	city.ReserveData(rows * len(d.City[from]))
	customer.ReserveData(rows * len(d.Customer[from]))
	hash.ReserveData(rows * len(d.Digest[from]))
	tag.Reserve(rows * len(d.Tags[from]))
	if s.byColumns {
		id.AppendValues(d.ID[from:to], nil)
		quantity.AppendValues(d.Quantity[from:to], nil)
		price.AppendValues(d.Price[from:to], nil)
		city.AppendValues(d.City[from:to], nil)
		customer.AppendValues(d.Customer[from:to], nil)
		hash.AppendValues(d.Digest[from:to], nil)
		s.offsets, s.valid, s.elements = s.offsets[:0], s.valid[:0], s.elements[:0]
		for _, values := range d.Tags[from:to] {
			s.offsets, s.valid = append(s.offsets, int32(len(s.elements))), append(s.valid, true)
			s.elements = append(s.elements, values...)
		}
		tags.AppendValues(s.offsets, s.valid)
		tag.AppendValues(s.elements, nil)
		return
	}
	for i := from; i < to; i++ {
		id.Append(d.ID[i])
		quantity.Append(d.Quantity[i])
		price.Append(d.Price[i])
		city.Append(d.City[i])
		customer.Append(d.Customer[i])
		hash.Append(d.Digest[i])
		tags.Append(true)
		tag.AppendValues(d.Tags[i], nil)
	}
}
