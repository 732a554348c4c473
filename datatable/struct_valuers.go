package datatable

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"time"
)

// valuerOf returns nil unless v is best written by its Value method: it is a
// struct, or a number that a database knows by a name, which its Scan then expects.
func valuerOf(v reflect.Value) driver.Valuer {
	valuer, _ := v.Addr().Interface().(driver.Valuer)
	if valuer == nil || v.Kind() == reflect.Struct || (v.CanInt() || v.CanUint()) && zeroIsText(v.Type()) {
		return valuer
	}
	return nil
}

func zeroIsText(t reflect.Type) (isText bool) {
	defer func() { _ = recover() }() // zero need not be one of the type's values
	value, _ := reflect.New(t).Interface().(driver.Valuer).Value()
	_, isText = value.(string)
	return isText
}

// describeValuer gives a STRING, unless a tag wants a date, a timestamp or a decimal.
func describeValuer(valuer driver.Valuer, wanted Logical) (Column, cellWriter) {
	if wanted.Kind == 0 && reflect.TypeOf(valuer).ConvertibleTo(reflect.TypeFor[*sql.NullTime]()) {
		wanted = instants
	}
	column, set := wanted.Column(""), setText
	switch wanted.Kind {
	case KindDate, KindTimestamp:
		set = setTime
	case KindDecimal:
		set = setDecimalText
	default:
		column = Column{Type: TypeString}
	}
	return column, cellWriter{set: func(b *Builder) {
		value, err := valuer.Value()
		switch {
		case err != nil:
		case value == nil:
			b.Null()
		default:
			err = set(b, value)
		}
		if err != nil {
			b.failCell(b.at, err)
		}
	}}
}

func setText(b *Builder, value driver.Value) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	b.String(text.String)
	return nil
}

func setTime(b *Builder, value driver.Value) error {
	t, ok := value.(time.Time)
	if !ok {
		return fmt.Errorf("its Value is a %T, not a time.Time", value)
	}
	b.Timestamp(t)
	return nil
}

func setDecimalText(b *Builder, value driver.Value) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	d, err := ParseDecimal(text.String)
	if err == nil {
		b.Decimal(d)
	}
	return err
}
