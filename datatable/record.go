package datatable

import (
	"database/sql"
	"reflect"
	"slices"
)

// Structs are read and written through one variable, the record, whose fields'
// addresses are taken once. Each row is copied out of it or into it, so that
// reflection is not needed for each cell.

const scanTag = "table"

// A recordLayout lists the fields of a record that are columns.
type recordLayout struct {
	fields   []recordField
	pointers []embeddedPointer // the innermost first
	// unreachable names an embedded pointer that has columns, but whose type is unexported.
	unreachable string
	// hasColumn reports whether an embedded pointer has a column of its own.
	hasColumn func(reflect.StructField) bool
}

type recordField struct {
	reflect.StructField
	value  reflect.Value
	behind reflect.Value // the innermost embedded pointer that leads to it, if any
}

// An embeddedPointer's struct is kept in scratch, and copied so that rows do not share it.
type embeddedPointer struct{ pointer, scratch reflect.Value }

// renew points to a new copy of scratch.
func (e embeddedPointer) renew() {
	e.pointer.Set(reflect.New(e.scratch.Type()))
	e.pointer.Elem().Set(e.scratch)
}

// follow copies what it points to into scratch.
func (e embeddedPointer) follow() {
	if e.pointer.IsNil() {
		e.scratch.SetZero()
	} else {
		e.scratch.Set(e.pointer.Elem())
	}
}

// add reports whether record has any field that is a column. The enclosing types keep it from following a cycle.
func (l *recordLayout) add(record reflect.Value, enclosing []reflect.Type) bool {
	before := len(l.fields)
	enclosing = append(enclosing, record.Type())
	for field, value := range record.Fields() {
		tag := field.Tag.Get(scanTag)
		if field.Anonymous && tag == "" && l.promote(field, value, enclosing) {
			continue
		}
		if field.IsExported() && tag != "-" {
			l.fields = append(l.fields, recordField{StructField: field, value: value})
		}
	}
	return len(l.fields) > before
}

// promote adds the fields of an embedded struct, and reports whether it had any.
func (l *recordLayout) promote(field reflect.StructField, value reflect.Value, enclosing []reflect.Type) bool {
	t := field.Type
	if t.Kind() == reflect.Struct {
		return l.add(value, enclosing)
	}
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || slices.Contains(enclosing, t.Elem()) {
		return false
	}
	if !value.CanSet() {
		if inner := (recordLayout{hasColumn: l.hasColumn}); inner.add(reflect.New(t.Elem()).Elem(), enclosing) {
			l.unreachable = field.Name
		}
		return false
	}
	if isCell(t.Elem()) && l.hasColumn(field) {
		return false
	}
	scratch, first := reflect.New(t.Elem()).Elem(), len(l.fields)
	if !l.add(scratch, enclosing) {
		return false
	}
	for i := first; i < len(l.fields); i++ {
		if !l.fields[i].behind.IsValid() {
			l.fields[i].behind = value
		}
	}
	l.pointers = append(l.pointers, embeddedPointer{value, scratch})
	return true
}

// isCell reports whether a struct with exported fields can itself take a cell.
func isCell(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()) ||
		slices.ContainsFunc([]reflect.Type{reflect.TypeFor[Decimal](), reflect.TypeFor[Decimal128](), reflect.TypeFor[Object]()}, t.ConvertibleTo)
}

// pointerTo returns the address of a variable of type T, or of a type defined from T, and otherwise nil.
func pointerTo[T any](variable reflect.Value) *T {
	pointer := reflect.TypeFor[*T]()
	if !variable.Addr().CanConvert(pointer) {
		return nil
	}
	return variable.Addr().Convert(pointer).Interface().(*T)
}
