package flightserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/param"
)

// decodeParams reads a DoPut's one row of values.
func decodeParams(messages []*flight.FlightData) (params []param.Param, err error) {
	defer func() {
		if cause := recover(); cause != nil { // arrow-go panics on some malformed arrays
			err = fmt.Errorf("the parameters are malformed: %.200v", cause)
		}
	}()
	messages = slices.DeleteFunc(slices.Clone(messages), func(m *flight.FlightData) bool { return len(m.GetDataHeader()) == 0 }) // such as a lone descriptor
	if len(messages) == 0 {
		return nil, nil
	}
	check := headerCheck{dictionaries: make(map[int64]bool)}
	for _, message := range messages {
		if err := check.message(message); err != nil {
			return nil, err
		}
	}
	reader, err := arrowflight.NewRecordReader((*received)(&messages), ipc.WithAllocator(&limitedAllocator{memory.NewGoAllocator(), 2 * maxPutBytes}))
	if err != nil {
		return nil, fmt.Errorf("the parameters are malformed: %w", err)
	}
	defer reader.Release()
	rows := int64(0)
	for reader.Next() {
		batch := reader.RecordBatch()
		if batch.NumRows() > 1-rows {
			return nil, errors.New("a query takes one row of parameters, and there are more")
		}
		if batch.NumRows() == 1 {
			rows++
			params, err = paramsOf(batch)
			if err != nil {
				return nil, err
			}
		}
	}
	if err := reader.Err(); err != nil {
		return nil, fmt.Errorf("the parameters are malformed: %w", err)
	}
	return params, param.Validate(params)
}

type received []*flight.FlightData

func (r *received) Recv() (*flight.FlightData, error) {
	if len(*r) == 0 {
		return nil, io.EOF
	}
	next := (*r)[0]
	*r = (*r)[1:]
	return next, nil
}

// A limitedAllocator keeps a small compressed batch from unpacking into a large one.
type limitedAllocator struct {
	memory.Allocator
	left int
}

func (a *limitedAllocator) take(size int) {
	if size > a.left || size < 0 {
		panic("they are too large") // an allocator has no other way to refuse
	}
	a.left -= size
}

func (a *limitedAllocator) Allocate(size int) []byte {
	a.take(size)
	return a.Allocator.Allocate(size)
}

func (a *limitedAllocator) Reallocate(size int, old []byte) []byte {
	a.take(size)
	return a.Allocator.Reallocate(size, old)
}

// paramsOf goes by way of a table, which brings Arrow's many types down to a few.
func paramsOf(batch arrow.RecordBatch) ([]param.Param, error) {
	schema := arrowtable.TableSchema(batch.Schema())
	for i, c := range schema {
		if c.Type != datatable.TypeUnknown { // arrow-go's own null arrays fail its validation, and are never read
			if err := array.ValidateFull(batch.Column(i)); err != nil {
				return nil, fmt.Errorf("parameter %d is malformed: %w", i+1, err)
			}
		}
		schema[i].NotNull = false
		schema[i].Name = strings.ToValidUTF8(c.Name, "?")
	}
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{MaxBytes: 2 * maxPutBytes})
	_ = arrowtable.Append(b, batch) // Finish reports its error
	buf, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		return nil, err
	}
	defer table.Release()
	rows, err := datatable.ReadRows(table)
	if err != nil {
		return nil, err
	}
	params := make([]param.Param, len(schema))
	for i, cell := range rows.At(0) {
		if day, ok := cell.(time.Time); ok && schema[i].Logical.Kind == datatable.KindDate {
			cell = day.Format(time.DateOnly) // as a time it would equal none of SQLite's dates
		}
		value, ok := valueOf(cell)
		if !ok {
			return nil, fmt.Errorf("parameter %d is a %s, which a query cannot take; send it as text", i+1, schema[i].TypeName())
		}
		params[i] = param.Named(nameOf(schema[i].Name), value)
	}
	return params, nil
}

// nameOf drops a placeholder's sign. A field with no name, or with a number, is positional.
func nameOf(field string) string {
	name := strings.TrimLeft(field, ":@$?")
	if strings.Trim(name, "0123456789") == "" {
		return ""
	}
	return name
}

func valueOf(cell any) (_ param.Value, ok bool) {
	switch v := cell.(type) {
	case nil:
		return param.Null(), true
	case bool:
		return param.Bool(v), true
	case string:
		return param.Text(v), true
	case []byte:
		return param.Bytes(v), true
	case time.Time:
		return param.Time(v), true
	case datatable.Decimal:
		return param.Decimal(v), true
	case datatable.UUID:
		return param.Text(v.String()), true
	case time.Duration:
		return param.Value{}, false
	}
	switch v := reflect.ValueOf(cell); {
	case v.CanInt():
		return param.Int(v.Int()), true
	case v.CanFloat():
		return param.Float(v.Float()), true
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return param.Decimal(datatable.Decimal128{Lo: v.Uint()}.Decimal()), true
	case v.CanUint():
		return param.Int(int64(v.Uint())), true
	}
	return param.Value{}, false
}
