package sqltable

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timetext"
)

// toJSON returns a value of type t as JSON text, or a refusal.
func (t *duckType) toJSON(value any) any {
	var w jsonWriter
	w.value(t, value)
	if w.refused != "" {
		return w.refused
	}
	return w.text.String()
}

// A jsonWriter follows the declaration, since only that has the order of a
// struct's fields, and tells a date from a timestamp.
type jsonWriter struct {
	text    bytes.Buffer
	refused refusal
}

func (w *jsonWriter) value(t *duckType, value any) {
	if value == nil {
		w.text.WriteString("null")
		return
	}
	switch t.name {
	case "LIST":
		w.list(t.members[0], value)
	case "STRUCT":
		w.structure(t.members, value)
	case "MAP":
		w.entries(t.members[0], t.members[1], value)
	case "UNION":
		w.union(t.members, value)
	case "JSON", "VARCHAR": // the driver declares nested JSON as VARCHAR
		if hasRoundedNumber(value) {
			w.refused = "JSON with a number of 2^53 or more, which the driver may have rounded"
		}
		w.marshal(value)
	default:
		w.scalar(t.scalar, value)
	}
}

func (w *jsonWriter) list(element *duckType, value any) {
	elements, ok := value.([]any)
	if !ok {
		w.refused = foreign(value)
	}
	w.text.WriteByte('[')
	for i, v := range elements {
		w.comma(i)
		w.value(element, v)
	}
	w.text.WriteByte(']')
}

func (w *jsonWriter) structure(members []*duckType, value any) {
	fields, ok := value.(map[string]any)
	if !ok || len(fields) != len(members) {
		w.refused = foreign(value)
	}
	w.text.WriteByte('{')
	for i, member := range members {
		w.comma(i)
		w.marshal(member.label)
		w.text.WriteByte(':')
		w.value(member, fields[member.label])
	}
	w.text.WriteByte('}')
}

func (w *jsonWriter) union(members []*duckType, value any) {
	tag, _ := field[string](value, "Tag")
	held, _ := field[any](value, "Value")
	i := slices.IndexFunc(members, func(member *duckType) bool { return member.label == tag })
	if i < 0 {
		w.refused = foreign(value)
		return
	}
	w.structure(members[i:i+1], map[string]any{tag: held})
}

// entries writes a map as an object. A key that is not a string is its JSON in quotes.
func (w *jsonWriter) entries(keyType, valueType *duckType, value any) {
	pointer := reflect.New(reflect.TypeOf(value)) // which the driver's methods need
	pointer.Elem().Set(reflect.ValueOf(value))
	ordered, ok := pointer.Interface().(interface {
		Keys() []any
		Values() []any
	})
	if !ok {
		w.refused = foreign(value)
		return
	}
	values := ordered.Values()
	w.text.WriteByte('{')
	for i, key := range ordered.Keys() {
		w.comma(i)
		start := w.text.Len()
		w.value(keyType, key)
		if written := w.text.Bytes()[start:]; !bytes.HasPrefix(written, []byte(`"`)) {
			bare := string(written)
			w.text.Truncate(start)
			w.marshal(bare)
		}
		w.text.WriteByte(':')
		w.value(valueType, values[i])
	}
	w.text.WriteByte('}')
}

func (w *jsonWriter) scalar(r rule, value any) {
	if r.convert != nil {
		value = r.convert(value)
	}
	switch v := value.(type) {
	case refusal:
		w.refused = v
	case datatable.Decimal:
		w.text.WriteString(v.PlainString())
	case *big.Int:
		w.text.WriteString(v.String())
	case datatable.UUID:
		w.marshal(v.String())
	case time.Duration:
		w.marshal(spellMicros(v.Microseconds()))
	case time.Time:
		if r.logical.Kind == datatable.KindDate {
			w.marshal(string(timetext.AppendDate(nil, v)))
		} else {
			w.marshal(string(timetext.AppendTimestamp(nil, v.UTC(), r.logical.Unit, r.logical.Zone != "")))
		}
	case float32:
		w.real(float64(v), value)
	case float64:
		w.real(v, value)
	default:
		w.marshal(value)
	}
}

// real writes a string for a number that JSON does not have.
func (w *jsonWriter) real(v float64, exact any) {
	switch {
	case math.IsNaN(v):
		exact = "NaN"
	case math.IsInf(v, 1):
		exact = "Infinity"
	case math.IsInf(v, -1):
		exact = "-Infinity"
	}
	w.marshal(exact)
}

func (w *jsonWriter) marshal(value any) {
	encoder := json.NewEncoder(&w.text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		w.refused = foreign(value)
		return
	}
	w.text.Truncate(w.text.Len() - len("\n"))
}

func (w *jsonWriter) comma(i int) {
	if i > 0 {
		w.text.WriteByte(',')
	}
}

// hasRoundedNumber looks through JSON that the driver decoded with float64 for every number.
func hasRoundedNumber(value any) bool {
	switch v := value.(type) {
	case float64:
		return math.Abs(v) >= 1<<53
	case []any:
		return slices.ContainsFunc(v, hasRoundedNumber)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), hasRoundedNumber)
	}
	return false
}
