package datatable

import (
	"database/sql"
	"fmt"
	"reflect"
	"runtime"
	"time"

	"github.com/tablewire/tablewire/internal/timetext"
)

// eachDriverValue passes cells as a database/sql driver would.
func (c scanColumn) eachDriverValue(set func(any) error) loader {
	if clockOf(c.Column).kind == KindDuration {
		return eachCell(c, func(ticks int64) error { return set(string(timetext.AppendClock(nil, ticks, c.Logical.Unit))) })
	}
	return firstLoader(
		eachCell(c, func(v time.Time) error { return set(v) }),
		eachCell(c, func(v int32) error { return set(int64(v)) }),
		eachCell(c, func(v int64) error { return set(v) }),
		eachCell(c, func(v float32) error { return set(float64(v)) }),
		eachCell(c, func(v float64) error { return set(v) }),
		eachCell(c, func(v bool) error { return set(v) }),
		eachCell(c, func(v string) error { return set(v) }),
		eachCell(c, func(v []byte) error { return set(v) }),
		eachCell(c, func(v UUID) error { return set(v.String()) }),
		eachCell(c, func(v Decimal) error { return set(v.PlainString()) }),
	)
}

func (c scanColumn) bindScanner(target reflect.Value, scanner sql.Scanner) loader {
	scan := func(v any) error {
		target.SetZero() // earlier records may share what it points to
		return scanner.Scan(v)
	}
	if c.Type != TypeJSON {
		return c.eachDriverValue(scan)
	}
	// Some Scanners expect JSON as a string, and some as the bytes that most drivers give.
	return eachCell(c, func(text string) error {
		asText := offer(scan, text)
		if asText == nil && !target.IsZero() { // some ignore what they do not expect
			return nil
		}
		switch asBytes := offer(scan, []byte(text)); {
		case asBytes == nil:
			return nil
		case asText == nil:
			target.SetZero()
			return nil
		default:
			return fmt.Errorf("as a string: %w; as bytes: %w", asText, asBytes)
		}
	})
}

// offer takes a failed type assertion, such as src.([]byte), for a refusal.
func offer(scan func(any) error, v any) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *runtime.TypeAssertionError:
			err = failure
		default:
			panic(failure)
		}
	}()
	return scan(v)
}

// bindConverted leaves the conversion to database/sql, for the pairs of types that have no faster loader.
func (c scanColumn) bindConverted(target reflect.Value) loader {
	var set func(any) error
	switch t := target.Type(); {
	case target.CanInt():
		set = assigning(func(v int64) error { return setSigned(target, v) })
	case target.CanUint():
		set = assigning(func(v uint64) error { return setUnsigned(target, v) })
	case t.Kind() == reflect.Float32:
		set = assigningTo[float32](target)
	case t.Kind() == reflect.Float64:
		set = assigningTo[float64](target)
	case t == reflect.TypeFor[bool]():
		set = assigningTo[bool](target)
	case t == reflect.TypeFor[string]() || t.Kind() == reflect.String && c.Type == TypeBytes:
		set = assigningTo[string](target)
	case t == reflect.TypeFor[[]byte]():
		set = assigningTo[[]byte](target)
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		set = assigningTo[any](target)
	default:
		return nil
	}
	if c.Logical.Kind == KindUint64 {
		return eachCell(c, func(v uint64) error { return set(v) })
	}
	if c.Type == TypeFloat && target.Kind() != reflect.Interface { // widened, it would be spelled with more digits
		return eachCell(c, func(v float32) error { return set(v) })
	}
	return c.eachDriverValue(set)
}

func assigning[T any](set func(T) error) func(any) error {
	return func(v any) error {
		var converted sql.Null[T]
		if err := converted.Scan(v); err != nil {
			return fmt.Errorf("%.200s", err.Error()) // it quotes the whole cell
		}
		return set(converted.V)
	}
}

func assigningTo[T any](target reflect.Value) func(any) error {
	return assigning(func(v T) error {
		target.Set(reflect.ValueOf(v).Convert(target.Type()))
		return nil
	})
}
