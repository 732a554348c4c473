package datatable

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
)

// WriteSlice appends a row for each struct, or pointer to one, to the builder that
// open returns. In a handler, open is Result.Rows. It is called once, even for no
// rows, and the builder stays the caller's to finish. [Scan] reads the rows back.
//
// Each field that Scan would fill is a column, named by its `table:"name"` tag or
// else as the field is. A field of a [Value] type, or of one defined from it, has that
// type's column. The others are:
//
//	int, uint, []int            LONG, uint64, LONG_ARRAY
//	time.Time, time.Duration    timestamp(ns,UTC), duration(ns)
//	[]time.Time                 JSON, which keeps the nanoseconds
//	a pointer or an sql.Null    that of what it holds
//	json.RawMessage             JSON
//	another driver.Valuer       STRING, if it is a struct, or an integer whose Value is text
//	any other struct, map,
//	slice, array or interface   JSON, by encoding/json
//
// A nil pointer, slice, map or interface is null. A column that can have no null is NotNull.
//
// A tag such as `logical:"date"` or `logical:"decimal(15,2)"` sets a column's
// logical type, in the form of [ParseLogical]. A Valuer can so be a date, a
// timestamp or a decimal. Nanoseconds hold only the years
// 1678 to 2261, so for others, such as the zero time's, use `logical:"timestamp(us,UTC)"`.
func WriteSlice[T any](open func(Schema) *Builder, rows []T) error {
	var record T
	w, err := newRecordWriter(reflect.ValueOf(&record).Elem())
	if err != nil {
		return err
	}
	b := w.attach(open(w.schema))
	for i := 0; i < len(rows) && b.err == nil; i++ {
		record = rows[i]
		w.write(b)
	}
	return b.err
}

// WriteSeq is like [WriteSlice] for an iterator. It stops the iterator at the builder's first error.
func WriteSeq[T any](open func(Schema) *Builder, rows iter.Seq[T]) error {
	return WriteSeq2(open, func(yield func(T, error) bool) {
		rows(func(row T) bool { return yield(row, nil) })
	})
}

// WriteSeq2 is like [WriteSeq] for an iterator that can fail. It returns the first error.
func WriteSeq2[T any](open func(Schema) *Builder, rows iter.Seq2[T, error]) error {
	var record T
	w, err := newRecordWriter(reflect.ValueOf(&record).Elem())
	if err != nil {
		return err
	}
	b := w.attach(open(w.schema))
	if b.err != nil {
		return b.err
	}
	for record, err = range rows {
		if err != nil {
			return err
		}
		w.write(b)
		if b.err != nil {
			break
		}
	}
	return b.err
}

// SchemaOf returns the schema that [WriteSlice] gives to rows of type T.
func SchemaOf[T any]() (Schema, error) {
	w, err := newRecordWriter(reflect.ValueOf(new(T)).Elem())
	if err != nil {
		return nil, err
	}
	return w.schema, nil
}

// A recordWriter makes a row of what its record holds.
type recordWriter struct {
	schema   Schema
	cells    []cellWriter
	placed   placedCells
	pointers []embeddedPointer // the outermost first
	indirect bool              // the first of those is the record itself
}

func newRecordWriter(record reflect.Value) (*recordWriter, error) {
	w, rowType := &recordWriter{indirect: record.Kind() == reflect.Pointer}, record.Type()
	if w.indirect {
		scratch := reflect.New(rowType.Elem()).Elem()
		w.pointers, record = []embeddedPointer{{record, scratch}}, scratch
	}
	layout := recordLayout{hasColumn: func(reflect.StructField) bool { return true }}
	if record.Kind() != reflect.Struct || !layout.add(record, nil) {
		return nil, fmt.Errorf("datatable: a row must be a struct with exported fields, not %v", rowType)
	}
	if layout.unreachable != "" {
		return nil, fmt.Errorf("datatable: field %s of %v: its fields cannot be read; export its type, embed it by value, or skip it with the tag `table:\"-\"`", layout.unreachable, rowType)
	}
	slices.Reverse(layout.pointers)
	w.pointers = append(w.pointers, layout.pointers...)
	for _, field := range layout.fields {
		column, cell, err := describeField(field)
		column.Name = cmp.Or(field.Tag.Get(scanTag), field.Name)
		if err == nil && w.schema.Index(column.Name) >= 0 {
			err = fmt.Errorf("an earlier field has the name %q too", column.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("datatable: field %s of %v: %w", field.Name, rowType, err)
		}
		w.schema, w.cells = append(w.schema, column), append(w.cells, cell)
	}
	return w, nil
}

// attach fails b unless its rows are the record's.
func (w *recordWriter) attach(b *Builder) *Builder {
	sameType := func(a, b Column) bool { return a.Type.plain() == b.Type.plain() }
	if !b.betweenRows() {
		return b
	}
	if !slices.EqualFunc(b.schema, w.schema, sameType) {
		b.fail(errors.New("datatable: the builder's columns do not have the types of the struct's fields"))
		return b
	}
	for i, cell := range w.cells {
		w.placed.add(cell, b.offsets[i])
	}
	return b
}

var errNilRow = errors.New("the row is a nil pointer")

func (w *recordWriter) write(b *Builder) {
	if w.indirect && w.pointers[0].pointer.IsNil() {
		b.failCell(0, errNilRow)
		return
	}
	for _, p := range w.pointers {
		p.follow()
	}
	w.placed.write(b)
	_ = b.EndRow() // it stays in b.err
}
