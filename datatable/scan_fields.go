package datatable

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/internal/timetext"
)

// A loader sets one variable from one column's cell in the given row. The
// questions about types are settled when it is made.
type loader func(row int) error

// A scanColumn makes loaders. Its methods return nil if the types do not go together.
type scanColumn struct {
	table *Table
	index int
	Column
}

var errNullField = errors.New("the cell is null; make the field a pointer or an sql.Null")

// bind returns a loader of any cell, null or not.
func (c scanColumn) bind(target reflect.Value) loader {
	load := c.bindPresent(target)
	if load == nil {
		return nil
	}
	scanner, scans := c.scannerOf(target)
	kind := target.Kind()
	zeroIsNull := isSQLNull(target.Type()) || !scans && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, kind)
	return func(row int) error {
		if !c.table.IsNull(row, c.index) {
			return load(row)
		}
		target.SetZero()
		switch {
		case zeroIsNull:
			return nil
		case scans:
			return scanner.Scan(nil)
		}
		return errNullField
	}
}

// scannerOf passes over the Scan method of a slice, such as pq.StringArray, that can take an array's elements as they are.
func (c scanColumn) scannerOf(target reflect.Value) (sql.Scanner, bool) {
	scanner, scans := target.Addr().Interface().(sql.Scanner)
	return scanner, scans && (target.Kind() != reflect.Slice || c.Type < TypeIntArray)
}

// isSQLNull matches sql.Null[T], sql.NullString and the like. Setting their fields
// avoids the allocations of their Scan methods.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

// bindPresent returns a loader of cells that are not null.
func (c scanColumn) bindPresent(target reflect.Value) loader {
	scanner, scans := c.scannerOf(target)
	switch t := target.Type(); {
	case c.Type == TypeUnknown:
		return func(int) error { return nil } // it has no such cell
	case isSQLNull(t):
		valid := target.Field(1)
		return c.bindPresent(target.Field(0)).then(func() { valid.SetBool(true) })
	case scans:
		return c.bindScanner(target, scanner)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		element := t.Elem()
		scratch := reflect.New(element).Elem()
		return c.bindPresent(scratch).then(func() {
			target.Set(reflect.New(element))
			target.Elem().Set(scratch)
		})
	case t.Kind() == reflect.Slice:
		empty := reflect.MakeSlice(t, 0, 0)
		return c.bindValue(target).then(func() {
			if target.IsNil() { // nil stands for null
				target.Set(empty)
			}
		})
	case t == reflect.TypeFor[time.Duration]() && clockOf(c.Column).kind != 0:
		return bindSame[time.Duration](c, target) // or the column's units would pass for nanoseconds
	case target.CanInt() || target.CanUint():
		return firstLoader(c.bindInteger(target), c.bindConverted(target))
	}
	return c.bindValue(target)
}

func (load loader) then(after func()) loader {
	if load == nil {
		return nil
	}
	return func(row int) error {
		err := load(row)
		after()
		return err
	}
}

func (c scanColumn) bindInteger(target reflect.Value) loader {
	set := func(v int64) error { return setSigned(target, v) }
	return firstLoader(
		eachCell(c, set),
		eachCell(c, func(v int32) error { return set(int64(v)) }),
		eachCell(c, func(v uint64) error { return setUnsigned(target, v) }),
	)
}

func setSigned(target reflect.Value, v int64) error {
	switch {
	case target.CanInt() && !target.OverflowInt(v):
		target.SetInt(v)
	case target.CanUint() && v >= 0:
		return setUnsigned(target, uint64(v))
	default:
		return fmt.Errorf("%d does not fit %v", v, target.Type())
	}
	return nil
}

func setUnsigned(target reflect.Value, v uint64) error {
	switch {
	case target.CanUint() && !target.OverflowUint(v):
		target.SetUint(v)
	case target.CanInt() && int64(v) >= 0:
		return setSigned(target, int64(v))
	default:
		return fmt.Errorf("%d does not fit %v", v, target.Type())
	}
	return nil
}

func (c scanColumn) bindValue(target reflect.Value) loader {
	for _, bind := range valueBinders {
		if load := bind(c, target); load != nil {
			return load
		}
	}
	return firstLoader(c.bindConverted(target), c.bindJSON(target))
}

func (c scanColumn) bindJSON(target reflect.Value) loader {
	if c.Type != TypeJSON || !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Array}, target.Kind()) {
		return nil
	}
	return eachCell(c, func(text string) error {
		target.SetZero() // earlier records may share what it points to
		return json.Unmarshal([]byte(text), target.Addr().Interface())
	})
}

var valueBinders = [...]func(scanColumn, reflect.Value) loader{
	bindSame[float32], bindSame[float64], bindSame[bool], bindSame[time.Time], bindSame[string], bindSame[[]byte],
	bindSame[UUID], bindSame[Decimal], bindSame[Decimal128], bindSame[Map], bindSame[Object],
	bindSame[[]int32], bindSame[[]int64], bindSame[[]float32], bindSame[[]float64], bindSame[[]bool],
	bindSame[[]time.Time], bindSame[[]string], bindSame[[][]byte], bindSame[[]UUID], bindSame[[]Decimal],

	converting(func(v float32) (float64, error) { return float64(v), nil }),
	converting(func(v UUID) (string, error) { return v.String(), nil }),
	converting(func(v Decimal) (string, error) { return v.PlainString(), nil }),
	converting(func(v string) ([]byte, error) { return []byte(v), nil }),
	converting(timetext.ParseRFC3339),
	converting(ratOf),
	converting(convertEach[int32, int64]),
	converting(convertEach[int32, int]),
	converting(convertEach[int64, int]),
	converting(convertEach[float32, float64]),
}

func bindSame[T Value](c scanColumn, target reflect.Value) loader {
	return converting(func(v T) (T, error) { return v, nil })(c, target)
}

// converting binds columns of From to variables of To, or of a type defined from To.
func converting[From Value, To any](convert func(From) (To, error)) func(scanColumn, reflect.Value) loader {
	return func(c scanColumn, target reflect.Value) loader {
		variable := pointerTo[To](target)
		if variable == nil {
			return nil
		}
		return eachCell(c, func(v From) (err error) {
			*variable, err = convert(v)
			return err
		})
	}
}

func eachCell[T Value](c scanColumn, set func(T) error) loader {
	if !bindingOf[T]().fits(c.Column) {
		return nil
	}
	reader, err := Read[T](c.table, c.index)
	if err != nil {
		return func(int) error { return err }
	}
	return func(row int) error { return set(reader.At(row)) }
}

func firstLoader(candidates ...loader) loader {
	for _, load := range candidates {
		if load != nil {
			return load
		}
	}
	return nil
}

func ratOf(d Decimal) (r big.Rat, _ error) {
	scale := int(d.Scale)
	power := powerOfTen(max(scale, -scale))
	if scale < 0 {
		r.SetInt(power.Mul(power, d.unscaled()))
	} else {
		r.SetFrac(d.unscaled(), power)
	}
	return r, nil
}

func convertEach[From, To int | int32 | int64 | float32 | float64](values []From) ([]To, error) {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
		if From(out[i]) < v || From(out[i]) > v {
			return nil, fmt.Errorf("%v does not fit an int of %d bits", v, strconv.IntSize)
		}
	}
	return out, nil
}
