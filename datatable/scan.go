package datatable

import (
	"fmt"
	"iter"
	"reflect"
	"strings"
)

// Scan yields each row of table as a struct of type T, whose values are safe to
// keep. An error names its column, and ends the iteration.
//
// Every exported field needs a column: the one named by its `table:"name"` tag,
// or else the one with the field's name, ignoring case and underscores if none
// has it exactly. The tag "-" skips a field, the fields of embedded structs
// count as T's own, and columns that no field asks for are ignored.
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
// Types defined from these work too. A null needs a pointer, a slice, a map, one
// of database/sql's Null types, or a Scanner that accepts nil.
//
// A table without rows yields nothing, whatever its schema, because Pinot makes
// up the schema of an empty result.
func Scan[T any](table *Table) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var record, zero T
		fields, err := bindRecord(table, reflect.ValueOf(&record).Elem())
		if err != nil {
			yield(zero, err)
			return
		}
		for row := range table.Rows() {
			for i := range fields {
				if err := fields[i].load(row); err != nil {
					yield(zero, fmt.Errorf("datatable: row %d, %s, field %s: %w", row, table.Schema().describe(fields[i].column), fields[i].Name, err))
					return
				}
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

func bindRecord(table *Table, record reflect.Value) ([]recordField, error) {
	var fields []recordField
	if record.Kind() == reflect.Struct {
		fields = fieldsOf(record)
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("datatable: Scan needs a struct with exported fields, not %v", record.Type())
	}
	if table.Rows() == 0 {
		return nil, nil
	}
	schema := table.Schema()
	for i := range fields {
		f := &fields[i]
		var err error
		if f.column, err = columnFor(schema, f.StructField); err != nil {
			return nil, err
		}
		source := scanColumn{table, f.column, schema[f.column].Type}
		if f.load = source.bind(f.value); f.load == nil {
			return nil, fmt.Errorf("datatable: %s is %v, and cannot be read into field %s, of type %v", schema.describe(f.column), source.typ, f.Name, f.Type)
		}
	}
	return fields, nil
}

const scanTag = "table"

func fieldsOf(record reflect.Value) (fields []recordField) {
	for field, value := range record.Fields() {
		tag := field.Tag.Get(scanTag)
		var promoted []recordField
		if field.Anonymous && tag == "" && value.Kind() == reflect.Struct {
			promoted = fieldsOf(value)
		}
		if len(promoted) > 0 {
			fields = append(fields, promoted...)
		} else if field.IsExported() && tag != "-" {
			fields = append(fields, recordField{StructField: field, value: value})
		}
	}
	return fields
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
