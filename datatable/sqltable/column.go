package sqltable

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

// kinds is a set of the sorts of value that matter to the choice of a type.
type kinds uint8

const (
	kindSmallInteger kinds = 1 << iota // a DOUBLE holds it
	kindLargeInteger
	kindReal
	kindBoolean
	kindMillis // a time that a TIMESTAMP holds
	kindText
	kindBinary
)

// A column is what is known so far of one of a result's columns.
type column struct {
	name     string
	declared string
	fixed    datatable.Type // zero if the values decide
	seen     kinds
}

func describe(rows *sql.Rows, typeOf func(*sql.ColumnType) datatable.Type) ([]column, error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(types))
	for i, t := range types {
		c := column{name: t.Name(), declared: t.DatabaseTypeName()}
		if typeOf != nil {
			c.fixed = typeOf(t)
		}
		if !c.undecided() && !supported(c.fixed) {
			return nil, fmt.Errorf("sqltable: column %d (%.80q): the type %v is not supported", i, c.name, c.fixed)
		}
		columns[i] = c
	}
	return columns, nil
}

func (c column) undecided() bool { return c.fixed == 0 }

func observe(columns []column, row []any) {
	for i, value := range row {
		columns[i].seen |= kindOf(value)
	}
}

func kindOf(value any) kinds {
	switch v := value.(type) {
	case nil:
		return 0
	case int64:
		if fitsDouble(v) {
			return kindSmallInteger
		}
		return kindLargeInteger
	case float64:
		return kindReal
	case bool:
		return kindBoolean
	case time.Time:
		if fitsTimestamp(v) {
			return kindMillis
		}
		return kindText
	case string:
		if utf8.ValidString(v) {
			return kindText
		}
	}
	return kindBinary
}

// choose returns the narrowest type that holds every value seen.
func (c column) choose() datatable.Type {
	only := func(allowed kinds) bool { return c.seen&^allowed == 0 }
	switch {
	case !c.undecided():
		return c.fixed
	case c.seen == 0:
		return suggestedBy(c.declared)
	case only(kindSmallInteger | kindLargeInteger):
		return datatable.TypeLong
	case only(kindSmallInteger | kindReal):
		return datatable.TypeDouble
	case only(kindBoolean):
		return datatable.TypeBoolean
	case only(kindMillis):
		return datatable.TypeTimestamp
	case only(^kindBinary):
		return datatable.TypeString
	}
	return datatable.TypeBytes
}

// suggestedBy returns the type for a column that has shown no value. Unless the
// declaration is plain it is STRING, which holds nearly anything that may follow.
func suggestedBy(declared string) datatable.Type {
	words := strings.FieldsFunc(strings.ToUpper(declared), func(r rune) bool { return r == ' ' || r == '(' })
	has := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	switch {
	case has("INT", "INTEGER", "TINYINT", "SMALLINT", "MEDIUMINT", "BIGINT", "INT2", "INT4", "INT8"):
		return datatable.TypeLong
	case has("REAL", "DOUBLE", "FLOAT", "FLOAT4", "FLOAT8"):
		return datatable.TypeDouble
	case has("BLOB", "BYTEA", "BINARY", "VARBINARY"):
		return datatable.TypeBytes
	}
	return datatable.TypeString
}
