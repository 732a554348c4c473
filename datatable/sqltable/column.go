package sqltable

import (
	"cmp"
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
	kindDecimal
	kindBoolean
	kindMillis // a time that a TIMESTAMP holds
	kindText
	kindBinary
)

// A column is what is known so far of one of a result's columns.
type column struct {
	rule
	name     string
	declared string
	own      func(any) (any, error) // the caller's conversion, which takes the place of the rule's
	seen     kinds
}

func describe(rows *sql.Rows, db *database, options Options) ([]column, error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(types))
	for i, t := range types {
		c := describeColumn(t, db, options)
		switch {
		case c.unreadable:
			return nil, fmt.Errorf("sqltable: column %d (%.80q): the driver cannot read its type; select it as CAST(... AS %s)", i, c.name, db.text)
		case !c.undecided() && !supported(c.fixed):
			return nil, fmt.Errorf("sqltable: column %d (%.80q): the type %v is not supported", i, c.name, c.fixed)
		}
		if err := c.checkLogical(); err != nil {
			return nil, fmt.Errorf("sqltable: column %d (%.80q): %w", i, c.name, err)
		}
		columns[i] = c
	}
	return columns, nil
}

// describeColumn takes the type from Options.Convert, Options.Type or Options.Dialect, in that order.
func describeColumn(t *sql.ColumnType, db *database, options Options) column {
	var own Conversion
	if options.Convert != nil {
		own = options.Convert(t)
	}
	named := cmp.Or(own.Type, own.Logical.Column("").Type)
	if named == 0 && options.Type != nil {
		named = options.Type(t)
	}
	c := column{name: t.Name(), declared: t.DatabaseTypeName(), own: own.Value}
	switch {
	case named == 0 && options.Dialect != 0:
		c.rule = db.declare(t)
	case own.Value == nil:
		c.rule = db.mend(t, named)
	}
	if named != 0 || own.Logical != (datatable.Logical{}) {
		c.fixed, c.logical = named, own.Logical
	}
	return c
}

// checkLogical comes before the builder's own check, because cells are converted by their unit.
func (c column) checkLogical() error {
	if c.logical == (datatable.Logical{}) {
		return nil
	}
	if _, err := datatable.ParseLogical(c.logical.String()); err != nil {
		return err
	}
	if stored := c.logical.Column("").Type; stored != c.fixed {
		return fmt.Errorf("%v is stored as %v, not as %v", c.logical, stored, c.fixed)
	}
	return nil
}

func (c column) undecided() bool { return c.fixed == 0 }

func observe(columns []column, row []any) {
	for i, value := range row {
		if raw, ok := value.([]byte); ok && columns[i].textual && utf8.Valid(raw) {
			columns[i].seen |= kindText
		} else {
			columns[i].seen |= kindOf(value)
		}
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
	case datatable.Decimal:
		return kindDecimal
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
	case only(kindSmallInteger | kindLargeInteger | kindDecimal):
		return datatable.TypeBigDecimal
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
