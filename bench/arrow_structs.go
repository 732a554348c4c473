package main

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/array/arreflect"
)

func byArreflect[T any](source *arrowSource, rows []T) makerFunc {
	return func(from, to int) arrow.RecordBatch {
		batch, err := arreflect.RecordFromSlice(rows[from:to], source.allocator)
		if err != nil {
			panic(err) // it depends only on the type
		}
		return batch
	}
}

// byReflection finds each row once. Its type switch costs less than finding the row again for each column.
func byReflection[T any](source *arrowSource, rows []T) makerFunc {
	builder, all := array.NewRecordBuilder(source.allocator, source.schema), reflect.ValueOf(rows)
	return func(from, to int) arrow.RecordBatch {
		fields := builder.Fields()
		for _, field := range fields {
			field.Resize(to - from)
		}
		for i := from; i < to; i++ {
			row := all.Index(i)
			for column, field := range fields {
				switch b := field.(type) {
				case *array.Int32Builder:
					b.UnsafeAppend(int32(row.Field(column).Int()))
				case *array.Int64Builder:
					b.UnsafeAppend(row.Field(column).Int())
				case *array.Float32Builder:
					b.UnsafeAppend(float32(row.Field(column).Float()))
				case *array.Float64Builder:
					b.UnsafeAppend(row.Field(column).Float())
				}
			}
		}
		return builder.NewRecordBatch()
	}
}

func byOffsets[T any](source *arrowSource, rows []T) makerFunc {
	builder := array.NewRecordBuilder(source.allocator, source.schema)
	return func(from, to int) arrow.RecordBatch {
		rows := rows[from:to]
		for column, field := range builder.Fields() {
			field.Resize(len(rows))
			offset := reflect.TypeFor[T]().Field(column).Offset
			switch b := field.(type) {
			case *array.Int32Builder:
				for i := range rows {
					b.UnsafeAppend(*(*int32)(unsafe.Add(unsafe.Pointer(&rows[i]), offset)))
				}
			case *array.Int64Builder:
				for i := range rows {
					b.UnsafeAppend(*(*int64)(unsafe.Add(unsafe.Pointer(&rows[i]), offset)))
				}
			case *array.Float32Builder:
				for i := range rows {
					b.UnsafeAppend(*(*float32)(unsafe.Add(unsafe.Pointer(&rows[i]), offset)))
				}
			case *array.Float64Builder:
				for i := range rows {
					b.UnsafeAppend(*(*float64)(unsafe.Add(unsafe.Pointer(&rows[i]), offset)))
				}
			}
		}
		return builder.NewRecordBatch()
	}
}
