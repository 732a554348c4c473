package datatable

import (
	"database/sql"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
)

// Scan yields each row of table as a struct of type T, whose values are safe to
// keep. An error names its column, and ends the iteration.
//
// Every exported field needs a column: the one named by its `table:"name"` tag,
// or else the one with the field's name, ignoring case and underscores if none
// has it exactly. The tag "-" skips a field, the fields of embedded structs
// count as T's own, and columns that no field asks for are ignored. An embedded
// pointer is allocated for each row, unless its type is unexported: that stays nil.
//
// A field has its column's [Value] type, or one of these:
//
//	any integer        INT, LONG or TIMESTAMP, if the value fits
//	float64            FLOAT
//	string             UUID, BIG_DECIMAL
//	[]byte             STRING, JSON
//	time.Time          STRING, in RFC 3339
//	big.Rat            BIG_DECIMAL
//	[]int, []int64     INT_ARRAY, LONG_ARRAY
//	[]float64          FLOAT_ARRAY
//	an sql.Scanner     any column but a MAP, an OBJECT or an array
//
// Types defined from these work too, but a TIMESTAMP is no time.Duration. Any
// other number, bool, string, []byte or any gets what [database/sql.Rows.Scan] would
// give it, or that error. A null needs a pointer, a slice, a map, an any, one
// of database/sql's Null types, or a Scanner that accepts nil.
//
// A table without rows yields nothing, whatever its schema, because Pinot makes
// up the schema of an empty result.
func Scan[T any](table *Table) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var record, zero T
		layout, err := bindRecord(table, reflect.ValueOf(&record).Elem())
		if err != nil {
			yield(zero, err)
			return
		}
		fields := layout.fields
		for row := range table.Rows() {
			for i := range fields {
				if err := fields[i].load(row); err != nil {
					yield(zero, fmt.Errorf("datatable: row %d, %s, field %s: %w", row, table.Schema().describe(fields[i].column), fields[i].Name, err))
					return
				}
			}
			for _, embedded := range layout.pointers {
				embedded.renew()
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

// A recordField is a field of the one record that Scan fills again for each row.
type recordField struct {
	reflect.StructField
	value  reflect.Value
	column int
	load   loader
}

// An embeddedPointer's struct is filled in scratch, and copied so that records do not share it.
type embeddedPointer struct{ pointer, scratch reflect.Value }

func (e embeddedPointer) renew() {
	e.pointer.Set(reflect.New(e.scratch.Type()))
	e.pointer.Elem().Set(e.scratch)
}

// A recordLayout is what Scan fills in a record.
type recordLayout struct {
	fields   []recordField
	pointers []embeddedPointer // the innermost first
}

func bindRecord(table *Table, record reflect.Value) (layout recordLayout, _ error) {
	schema := table.Schema()
	if record.Kind() == reflect.Struct {
		layout.add(record, schema, nil)
	}
	if len(layout.fields) == 0 {
		return layout, fmt.Errorf("datatable: Scan needs a struct with exported fields, not %v", record.Type())
	}
	if table.Rows() == 0 {
		return layout, nil
	}
	for i := range layout.fields {
		f := &layout.fields[i]
		var err error
		if f.column, err = columnFor(schema, f.StructField); err != nil {
			return layout, err
		}
		source := scanColumn{table, f.column, schema[f.column].Type}
		if f.load = source.bind(f.value); f.load == nil {
			return layout, fmt.Errorf("datatable: %s is %v, and cannot be read into field %s, of type %v", schema.describe(f.column), source.typ, f.Name, f.Type)
		}
	}
	return layout, nil
}

const scanTag = "table"

// add reports whether record has any field to fill. The enclosing types keep it from following a cycle.
func (l *recordLayout) add(record reflect.Value, schema Schema, enclosing []reflect.Type) bool {
	before := len(l.fields)
	enclosing = append(enclosing, record.Type())
	for field, value := range record.Fields() {
		tag := field.Tag.Get(scanTag)
		if field.Anonymous && tag == "" && l.promote(field, value, schema, enclosing) {
			continue
		}
		if field.IsExported() && tag != "-" {
			l.fields = append(l.fields, recordField{StructField: field, value: value})
		}
	}
	return len(l.fields) > before
}

// promote adds the fields of an embedded struct, and reports whether it had any.
func (l *recordLayout) promote(field reflect.StructField, value reflect.Value, schema Schema, enclosing []reflect.Type) bool {
	t := field.Type
	if t.Kind() == reflect.Struct {
		return l.add(value, schema, enclosing)
	}
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || !value.CanSet() || slices.Contains(enclosing, t.Elem()) {
		return false
	}
	if _, err := columnFor(schema, field); err == nil && isCell(t.Elem()) {
		return false
	}
	scratch := reflect.New(t.Elem()).Elem()
	if !l.add(scratch, schema, enclosing) {
		return false
	}
	l.pointers = append(l.pointers, embeddedPointer{value, scratch})
	return true
}

// isCell reports whether a struct with exported fields can itself take a cell.
func isCell(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()) ||
		t.ConvertibleTo(reflect.TypeFor[Decimal]()) || t.ConvertibleTo(reflect.TypeFor[Object]())
}

func columnFor(schema Schema, field reflect.StructField) (int, error) {
	name := field.Tag.Get(scanTag)
	tagged := name != ""
	if !tagged {
		name = field.Name
	}
	var exact, loose []int
	for i, c := range schema {
		if c.Name == name {
			exact = append(exact, i)
		} else if !tagged && strings.EqualFold(strings.ReplaceAll(c.Name, "_", ""), strings.ReplaceAll(name, "_", "")) {
			loose = append(loose, i)
		}
	}
	found := exact
	if len(found) == 0 {
		found = loose
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("datatable: no column %q for field %s; the table has %.400s", name, field.Name, schema.quotedNames())
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("datatable: both %s and %s match field %s", schema.describe(found[0]), schema.describe(found[1]), field.Name)
}

func (s Schema) quotedNames() string {
	names := make([]string, len(s))
	for i, c := range s {
		names[i] = fmt.Sprintf("%.80q", c.Name)
	}
	return strings.Join(names, ", ")
}
