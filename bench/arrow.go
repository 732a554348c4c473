package main

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

// arrowSchema uses plain strings, which arrow-go builds faster than dictionaries.
func arrowSchema(schema datatable.Schema) *arrow.Schema {
	types := map[datatable.Type]arrow.DataType{
		datatable.TypeInt: arrow.PrimitiveTypes.Int32, datatable.TypeLong: arrow.PrimitiveTypes.Int64,
		datatable.TypeFloat: arrow.PrimitiveTypes.Float32, datatable.TypeDouble: arrow.PrimitiveTypes.Float64,
		datatable.TypeString: arrow.BinaryTypes.String, datatable.TypeBytes: arrow.BinaryTypes.Binary,
		datatable.TypeBoolean: arrow.FixedWidthTypes.Boolean, datatable.TypeTimestamp: arrow.FixedWidthTypes.Timestamp_ms,
		datatable.TypeUUID:     &arrow.FixedSizeBinaryType{ByteWidth: len(datatable.UUID{})},
		datatable.TypeIntArray: arrow.ListOf(arrow.PrimitiveTypes.Int32),
	}
	var fields []arrow.Field
	for _, column := range schema {
		field := arrow.Field{Name: column.Name, Type: types[column.Type]}
		switch l := column.Logical; l.Kind {
		case datatable.KindDate:
			field.Type = arrow.FixedWidthTypes.Date32
		case datatable.KindDecimal:
			field.Type = &arrow.Decimal128Type{Precision: int32(l.Precision), Scale: int32(l.Scale)}
		}
		fields = append(fields, field)
	}
	return arrow.NewSchema(fields, nil)
}

// A batchMaker turns a workload's rows into record batches, one at a time.
type batchMaker interface {
	// batch is valid until the next call. The caller releases it.
	batch(from, to int) arrow.RecordBatch
}

// An arrowSource makes a workload's record batches.
type arrowSource struct {
	maker     batchMaker
	rows      int
	batchRows int
	schema    *arrow.Schema
	allocator *pooledAllocator
}

// sourceOf returns a source that still needs its maker.
func sourceOf(schema datatable.Schema, rows int) *arrowSource {
	return &arrowSource{rows: rows, batchRows: 16 << 10, schema: arrowSchema(schema), allocator: new(pooledAllocator)}
}

func newArrowSource(data workload.Data, style style) *arrowSource {
	s := sourceOf(data.Schema(), data.Len())
	if style == byRows {
		s.maker = newRowAppender(s.allocator, s.schema, data)
	} else {
		s.maker = &sliceWrapper{schema: s.schema, data: data, rowByRow: style == bare}
	}
	return s
}

// tune picks the batch size with which job runs fastest.
func (s *arrowSource) tune(p plan, job func() error) error {
	_, err := s.tuneBy(p, job, wallTime)
	return err
}

// tuneBy picks the batch size at which job costs least, and returns that cost. Each size has a short turn in
// several passes, and is judged against the others of its pass, since the machine's speed drifts between those.
func (s *arrowSource) tuneBy(p plan, job func() error, price func(cost) float64) (float64, error) {
	const sizes, smallest = 7, 1 << 10
	p.turnTime /= 3
	var prices, relative [sizes][]float64
	for range max(3, p.rounds/3) {
		var pass [sizes]float64
		for i := range pass {
			s.batchRows = smallest << i
			c, err := p.repeat(job)
			if err != nil {
				return 0, err
			}
			pass[i] = price(c)
		}
		for i, price := range pass {
			prices[i], relative[i] = append(prices[i], price), append(relative[i], price/median(pass[:]))
		}
	}
	scores := mapped(relative[:], median)
	best := slices.Index(scores, slices.Min(scores))
	s.batchRows = smallest << max(0, best) // a job too short to time has no best
	return median(prices[max(0, best)]), nil
}

func (s *arrowSource) writeTo(write func(arrow.RecordBatch) error) error {
	for from := 0; from < s.rows; from += s.batchRows {
		batch := s.maker.batch(from, min(from+s.batchRows, s.rows))
		err := write(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *arrowSource) serialize(out io.Writer) error {
	w := ipc.NewWriter(out, ipc.WithSchema(s.schema), ipc.WithAllocator(s.allocator))
	return errors.Join(s.writeTo(w.Write), w.Close())
}

func (s *arrowSource) discard() error { return s.serialize(io.Discard) }

// buildSide serializes a batch at a time and drops it, as a streaming server does.
func (s *arrowSource) buildSide(f *fixture, verify func(batchReader) error) side {
	return side{measure: f.perRow(s.rows, s.discard), check: func() error {
		var stream bytes.Buffer
		if err := s.serialize(&stream); err != nil {
			return err
		}
		r, err := ipc.NewReader(&stream)
		if err != nil {
			return err
		}
		return verify(r)
	}}
}

// A makerFunc is a [batchMaker].
type makerFunc func(from, to int) arrow.RecordBatch

func (f makerFunc) batch(from, to int) arrow.RecordBatch { return f(from, to) }
