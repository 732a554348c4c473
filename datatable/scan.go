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
// count as T's own, and columns that no field asks for are ignored. An embedded
// pointer is allocated for each row, unless its type is unexported: that stays nil.
//
// A field has its column's [Value] type, or one of these:
//
//	any integer        INT, LONG or TIMESTAMP, if the value fits
//	float64            FLOAT
//	string             UUID, BIG_DECIMAL; a time or a duration, as 15:04:05
//	[]byte             STRING, JSON
//	time.Time          STRING, in RFC 3339
//	big.Rat            BIG_DECIMAL
//	[]int, []int64     INT_ARRAY, LONG_ARRAY
//	[]float64          FLOAT_ARRAY
//	a struct, map,
//	slice or array     JSON, by encoding/json
//	an sql.Scanner     any column but a MAP, an OBJECT or an array
//
// Types defined from these work too, but a date or a timestamp is no time.Duration. Any
// other number, bool, string, []byte or any gets what [database/sql.Rows.Scan] would
// give it, or that error. A null needs a pointer, a slice, a map, an any, one
// of database/sql's Null types, or a Scanner that accepts nil.
//
// A table without rows yields nothing, whatever its schema, because Pinot makes
// up the schema of an empty result.
func Scan[T any](table *Table) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var record, zero T
		fields, pointers, err := bindRecord(table, reflect.ValueOf(&record).Elem())
		if err != nil {
			yield(zero, err)
			return
		}
		for row := range table.Rows() {
			for i := range fields {
				if err := fields[i].load(row); err != nil {
					yield(zero, fmt.Errorf("datatable: row %d, %s, field %s: %w", row, table.Schema().describe(fields[i].column), fields[i].name, err))
					return
				}
			}
			for _, embedded := range pointers {
				embedded.renew()
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

// A fieldLoader fills one field of the record.
type fieldLoader struct {
	name   string
	column int
	load   loader
}

func bindRecord(table *Table, record reflect.Value) (fields []fieldLoader, pointers []embeddedPointer, _ error) {
	schema := table.live().schema
	layout := recordLayout{hasColumn: func(field reflect.StructField) bool {
		_, err := columnFor(schema, field)
		return err == nil
	}}
	if record.Kind() != reflect.Struct || !layout.add(record, nil) {
		return nil, nil, fmt.Errorf("datatable: Scan needs a struct with exported fields, not %v", record.Type())
	}
	if table.Rows() == 0 {
		return nil, nil, nil
	}
	fields = make([]fieldLoader, len(layout.fields))
	for i, f := range layout.fields {
		column, err := columnFor(schema, f.StructField)
		if err != nil {
			return nil, nil, err
		}
		fields[i] = fieldLoader{f.Name, column, scanColumn{table, column, schema[column]}.bind(f.value)}
		if fields[i].load == nil {
			return nil, nil, fmt.Errorf("datatable: %s is %s, and cannot be read into field %s, of type %v", schema.describe(column), schema[column].TypeName(), f.Name, f.Type)
		}
	}
	return fields, layout.pointers, nil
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
