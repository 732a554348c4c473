package tablejson

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// Parse reads one document in the JSON form and returns the table's canonical
// bytes, for the caller to release. The whole document is held in memory.
//
// The text is UTF-8, or UTF-16 with a byte order mark. Each of the keys may
// be missing. An error names the line, and for a cell its row and column, which
// count from 0.
func Parse(r io.Reader) (*databuffer.Buffer, error) {
	table, err := parse(r)
	if err != nil {
		return nil, fmt.Errorf("tablejson: %w", err)
	}
	return table, nil
}

func parse(r io.Reader) (*databuffer.Buffer, error) {
	root, err := readDocument(r)
	if err != nil {
		return nil, err
	}
	fields, fault, err := root.fields("schema", "rows", "metadata", "exceptions", "nullable")
	if err != nil {
		return nil, fault.errorf("%w", err)
	}
	var notes datatable.Notes
	notes.Metadata, err = parseMetadata(fields["metadata"])
	if err != nil {
		return nil, err
	}
	notes.Exceptions, err = parseExceptions(fields["exceptions"])
	if err != nil {
		return nil, err
	}
	rows := fields["rows"]
	if !rows.isNull() && !rows.startsWith("[") {
		return nil, rows.errorf("rows: %w", rows.mismatch("an array"))
	}
	if fields["schema"].isNull() {
		for range rows.elements() {
			return nil, rows.errorf("there are rows, but no schema")
		}
		return notes.Encode()
	}
	schema, err := parseSchema(fields["schema"])
	if err != nil {
		return nil, err
	}
	if err := allowNulls(schema, fields["nullable"]); err != nil {
		return nil, fields["nullable"].errorf("nullable: %w", err)
	}

	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{Canonical: true})
	defer b.Release()
	if err := b.SetNotes(notes); err != nil {
		return nil, err
	}
	for index, row := range rows.elements() {
		if err := parseRow(b, schema, index, row); err != nil {
			return nil, err
		}
	}
	return b.Finish()
}

func parseSchema(n node) (datatable.Schema, error) {
	if !n.startsWith("[") {
		return nil, n.errorf("schema: %w", n.mismatch("an array"))
	}
	var schema datatable.Schema
	for i, entry := range n.elements() {
		column, fault, err := parseColumn(entry)
		if err != nil {
			return nil, fault.errorf("schema, column %d: %w", i, err)
		}
		schema = append(schema, column)
	}
	return schema, nil
}

func allowNulls(schema datatable.Schema, n node) error {
	if n.isNull() {
		return nil
	}
	columns, err := parseArray(parseInt)(n)
	if err != nil {
		return err
	}
	for _, i := range columns {
		if i < 0 || int(i) >= len(schema) {
			return fmt.Errorf("no column %d in a schema of %d columns", i, len(schema))
		}
		schema[i].NotNull = false
	}
	return nil
}

func parseColumn(n node) (column datatable.Column, fault node, err error) {
	fields, fault, err := n.fields("name", "type", "logical", "notNull")
	if err == nil {
		fault, err = n, missing(fields, "name", "type")
	}
	if err != nil {
		return column, fault, err
	}
	column.Name, err = parseString(fields["name"])
	if err != nil {
		return column, fields["name"], err
	}
	column.Type, err = parseText(datatable.ParseType)(fields["type"])
	if err != nil {
		return column, fields["type"], err
	}
	if logical := fields["logical"]; !logical.isNull() {
		column.Logical, err = parseText(datatable.ParseLogical)(logical)
		if err != nil {
			return column, logical, err
		}
		if want := column.Logical.Column("").Type; want != column.Type {
			return column, logical, fmt.Errorf("a %v is stored as %v, not %v", column.Logical, want, column.Type)
		}
	}
	if notNull := fields["notNull"]; !notNull.isNull() {
		column.NotNull, err = parseBool(notNull)
	}
	return column, fields["notNull"], err
}

func parseRow(b *datatable.Builder, schema datatable.Schema, index int, row node) error {
	if !row.startsWith("[") {
		return row.errorf("row %d: %w", index, row.mismatch("an array"))
	}
	for i, cell := range row.elements() {
		if i == len(schema) {
			return cell.errorf("row %d, column %d: an extra cell; the schema has %d columns", index, i, len(schema))
		}
		if cell.isNull() {
			b.Null()
		} else if err := setterOf(schema[i])(b, cell); err != nil {
			return cell.errorf("row %d, column %d (%.80q, %v): %w", index, i, schema[i].Name, schema[i].TypeName(), err)
		}
	}
	if err := b.EndRow(); err != nil {
		return row.errorf("%w", err)
	}
	return nil
}

func parseMetadata(n node) (map[string]string, error) {
	metadata := make(map[string]string)
	err := eachNote(n, "metadata", func(name, value string) error {
		metadata[name] = value
		return checkNotes(datatable.Notes{Metadata: map[string]string{name: value}})
	})
	return metadata, err
}

func parseExceptions(n node) ([]datatable.Exception, error) {
	var exceptions []datatable.Exception
	err := eachNote(n, "exceptions", func(key, message string) error {
		number, err := strconv.ParseInt(key, 10, 32)
		if err != nil {
			return errors.New("the key is not an error code")
		}
		code := datatable.Code(number)
		if slices.ContainsFunc(exceptions, func(e datatable.Exception) bool { return e.Code == code }) {
			return fmt.Errorf("code %d appears twice", code)
		}
		exceptions = append(exceptions, datatable.Exception{Code: code, Message: message})
		return checkNotes(datatable.Notes{Exceptions: exceptions[len(exceptions)-1:]})
	})
	return exceptions, err
}

// eachNote visits an optional object of strings.
func eachNote(n node, where string, visit func(key, value string) error) error {
	if n.isNull() {
		return nil
	}
	members, fault, err := n.members()
	if err != nil {
		return fault.errorf("%s: %w", where, err)
	}
	for _, m := range members {
		value, err := parseString(m.value)
		if err == nil {
			err = visit(m.key, value)
		}
		if err != nil {
			return m.value.errorf("%s, key %.80q: %w", where, m.key, err)
		}
	}
	return nil
}

// checkNotes validates one note by itself, so that an error can name its line.
func checkNotes(notes datatable.Notes) error {
	encoded, err := notes.Encode()
	encoded.Release()
	return err
}
