package main

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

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

func newArrowSource(data workload.Data, style style) *arrowSource {
	s := &arrowSource{rows: data.Len(), batchRows: 16 << 10, schema: arrowSchema(data.Schema()), allocator: new(pooledAllocator)}
	if style == byRows {
		s.maker = newRowAppender(s.allocator, s.schema, data)
	} else {
		s.maker = &sliceWrapper{schema: s.schema, data: data, rowByRow: style == bare}
	}
	return s
}

// tune picks the batch size with which job runs fastest. Each size has
// several short turns, so that one slow moment does not rule the best one out.
func (s *arrowSource) tune(p plan, job func() error) error {
	const passes = 3
	p.turnTime /= passes
	var best cost
	var bestRows int
	for range passes {
		for s.batchRows = 1 << 10; s.batchRows <= 64<<10; s.batchRows *= 2 {
			c, err := p.repeat(job)
			if err != nil {
				return err
			}
			if bestRows == 0 || c.seconds < best.seconds {
				best, bestRows = c, s.batchRows
			}
		}
	}
	s.batchRows = bestRows
	return nil
}

func (s *arrowSource) writeTo(write func(arrow.RecordBatch) error) error {
	for from := 0; from < s.rows; from += s.batchRows {
		batch := s.maker.batch(from, min(from+s.batchRows, s.rows))
		err := write(batch)
		if batch.Release(); err != nil {
			return err
		}
	}
	return nil
}
