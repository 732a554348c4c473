package datatable

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A cellWriter sets the next cell from a variable.
type cellWriter struct {
	set func(*Builder)
	// At most one of these is set. It spares the commonest fields the call.
	long   *int64
	double *float64
	int    *int32
	float  *float32
}

const logicalTag = "logical"

func describeField(field recordField) (Column, cellWriter, error) {
	var logical Logical
	if text := field.Tag.Get(logicalTag); text != "" {
		var err error
		if logical, err = parseLogical(text); err != nil {
			return Column{}, cellWriter{}, fmt.Errorf("%q is not a logical type: %w", text, err)
		}
	}
	column, cell := describeVariable(field.value, logical)
	switch {
	case cell.set == nil:
		return column, cell, fmt.Errorf("no column holds a %v; skip it with the tag `table:\"-\"`", field.Type)
	case logical.Kind != 0 && column.Logical != logical:
		return column, cell, fmt.Errorf("a %v cannot be written as a %v", field.Type, logical)
	case field.behind.IsValid():
		column, cell = nullable(column, cell, field.behind.IsNil)
	}
	return column, cell, nil
}

// describeVariable gives the column the wanted logical type, if it can. It returns a writer with no set if no column will do.
func describeVariable(v reflect.Value, wanted Logical) (Column, cellWriter) {
	switch t := v.Type(); {
	case isSQLNull(t):
		column, cell := describeVariable(v.Field(0), wanted)
		valid := pointerTo[bool](v.Field(1))
		return nullable(column, cell, func() bool { return !*valid })
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		target := embeddedPointer{v, reflect.New(t.Elem()).Elem()}
		column, cell := describeVariable(target.scratch, wanted)
		return nullable(column, cell, func() bool {
			target.follow()
			return v.IsNil()
		})
	}
	column, cell := describeValue(v, wanted)
	if slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Interface}, v.Kind()) {
		return nullable(column, cell, v.IsNil)
	}
	return column, cell
}

func nullable(column Column, cell cellWriter, isNull func() bool) (Column, cellWriter) {
	column.NotNull = false
	if cell.set == nil {
		return column, cell
	}
	return column, cellWriter{set: func(b *Builder) {
		if isNull() {
			b.Null()
		} else {
			cell.set(b)
		}
	}}
}

func describeValue(v reflect.Value, wanted Logical) (Column, cellWriter) {
	switch v.Type() {
	case reflect.TypeFor[time.Duration]():
		column, cell := writing[time.Duration](Logical{Kind: KindDuration, Unit: time.Nanosecond})(v, wanted)
		column.NotNull = true
		return column, cell
	case reflect.TypeFor[json.RawMessage]():
		return describeJSON(v)
	}
	valuer := valuerOf(v)
	if valuer != nil && v.Kind() != reflect.Struct && wanted.Kind == 0 {
		return describeValuer(valuer, wanted)
	}
	for _, describe := range valueWriters {
		if column, cell := describe(v, wanted); cell.set != nil {
			column.NotNull = true
			cell.long, cell.double, cell.int, cell.float = pointerTo[int64](v), pointerTo[float64](v), pointerTo[int32](v), pointerTo[float32](v)
			return column, cell
		}
	}
	if valuer != nil {
		return describeValuer(valuer, wanted)
	}
	if slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Array, reflect.Interface}, v.Kind()) {
		return describeJSON(v)
	}
	return Column{}, cellWriter{}
}

type valueWriter func(v reflect.Value, wanted Logical) (Column, cellWriter)

var instants = Logical{Kind: KindTimestamp, Unit: time.Nanosecond, Zone: "UTC"}

var valueWriters = [...]valueWriter{
	plainly[int64], plainly[float64], plainly[string], plainly[int32], plainly[float32], plainly[bool],
	writing[time.Time](instants),
	writing[int8](Logical{Kind: KindInt8}), writing[int16](Logical{Kind: KindInt16}),
	writing[uint8](Logical{Kind: KindUint8}), writing[uint16](Logical{Kind: KindUint16}),
	writing[uint32](Logical{Kind: KindUint32}), writing[uint64](Logical{Kind: KindUint64}),
	widening(plainly[int64], func(b *Builder, v int) { b.Long(int64(v)) }, int64(0)),
	widening(writing[uint64](Logical{Kind: KindUint64}), func(b *Builder, v uint) { b.Uint64(uint64(v)) }, uint64(0)),
	widening(plainly[[]int64], func(b *Builder, v []int) {
		longs, _ := convertEach[int, int64](v) // every int fits
		b.LongArray(longs)
	}, []int64(nil)),
	plainly[[]byte], plainly[UUID], plainly[Decimal], plainly[Decimal128], plainly[Map], plainly[Object],
	plainly[[]int32], plainly[[]int64], plainly[[]float32], plainly[[]float64], plainly[[]bool],
	plainly[[]string], plainly[[][]byte], plainly[[]UUID], plainly[[]Decimal],
}

func plainly[T Value](v reflect.Value, wanted Logical) (Column, cellWriter) {
	return writing[T](Logical{})(v, wanted)
}

// writing is for variables of type T, whose column has the usual logical type unless a tag wants another.
func writing[T Value](usual Logical) valueWriter {
	return func(v reflect.Value, wanted Logical) (Column, cellWriter) {
		variable, binding := pointerTo[T](v), bindingOf[T]()
		if variable == nil {
			return Column{}, cellWriter{}
		}
		column := Column{Type: binding.typ}
		if wanted.Kind != 0 && binding.fits(wanted.Column("")) {
			column = wanted.Column("")
		} else if usual.Kind != 0 {
			column = usual.Column("")
		}
		return column, cellWriter{set: func(b *Builder) { binding.set(b, *variable) }}
	}
}

// widening is for variables of type T, which have the column that like gives to a Wide.
func widening[T, Wide any](like valueWriter, set func(*Builder, T), wide Wide) valueWriter {
	return func(v reflect.Value, wanted Logical) (Column, cellWriter) {
		variable := pointerTo[T](v)
		if variable == nil {
			return Column{}, cellWriter{}
		}
		column, _ := like(reflect.ValueOf(new(wide)).Elem(), wanted)
		return column, cellWriter{set: func(b *Builder) { set(b, *variable) }}
	}
}

func describeJSON(v reflect.Value) (Column, cellWriter) {
	variable := v.Addr().Interface()
	return Column{Type: TypeJSON, NotNull: true}, cellWriter{set: func(b *Builder) {
		text, err := json.Marshal(variable)
		if raw, ok := variable.(*json.RawMessage); ok {
			text = *raw // Marshal has checked it, but also respells it
		}
		if err != nil {
			b.failCell(b.at, err)
		}
		b.String(string(text))
	}}
}
