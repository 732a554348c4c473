package pinotsql

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tablewire/tablewire/datatable"
)

// A schema is a table's Pinot schema: its fields by folded name.
type schema map[string]*field

// schemaJSON is what a controller gives for GET /schemas/NAME, less what plays no part here.
type schemaJSON struct {
	SchemaName                    string
	EnableColumnBasedNullHandling bool

	DimensionFieldSpecs, MetricFieldSpecs, DateTimeFieldSpecs, ComplexFieldSpecs []fieldJSON
	TimeFieldSpec                                                                *struct{}
}

type fieldJSON struct {
	Name, DataType   string
	SingleValueField *bool
	NotNull          bool
	DefaultNullValue json.RawMessage
}

// AddSchema makes the table that a Pinot schema names answer with that schema's
// columns, types and null defaults. It must come before the first request.
func (h *Handler) AddSchema(ctx context.Context, document []byte) error {
	name, fields, err := parseSchema(document)
	if err != nil {
		return err
	}
	t, err := h.table(ctx, name)
	if exception, ok := errors.AsType[datatable.Exception](err); ok {
		return errors.New(exception.Message) // its code is for brokers
	} else if err != nil {
		return err
	}
	if t.fields != nil {
		return fmt.Errorf("the table %q has a schema already", name)
	}
	t.fields = fields
	for _, column := range t.everyColumn() {
		if !t.stores(column) {
			return fmt.Errorf("the table %q lacks the column %q", name, column)
		}
	}
	if h.schemas == nil {
		h.schemas = make(map[string]schema)
	}
	h.schemas[foldASCII(name)] = fields
	return nil
}

func parseSchema(document []byte) (table string, _ schema, _ error) {
	var parsed schemaJSON
	if err := json.Unmarshal(bytes.TrimPrefix(document, []byte("\ufeff")), &parsed); err != nil {
		return "", nil, fmt.Errorf("not a Pinot schema in JSON: %w", err)
	}
	specs := slices.Concat(parsed.MetricFieldSpecs, parsed.DimensionFieldSpecs, parsed.DateTimeFieldSpecs, parsed.ComplexFieldSpecs)
	switch {
	case parsed.SchemaName == "":
		return "", nil, errors.New("it has no schemaName, which names the table")
	case parsed.TimeFieldSpec != nil:
		return "", nil, errors.New("timeFieldSpec is obsolete; list that column under dateTimeFieldSpecs")
	case len(specs) == 0:
		return "", nil, errors.New("it has no columns, such as under dimensionFieldSpecs")
	}
	fields := make(schema, len(specs))
	for i, spec := range specs {
		isMetric := i < len(parsed.MetricFieldSpecs)
		f, err := spec.field(isMetric)
		if err == nil && fields[foldASCII(f.name)] != nil {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			return "", nil, fmt.Errorf("column %q: %w", spec.Name, err)
		}
		f.notNull = spec.NotNull && parsed.EnableColumnBasedNullHandling
		fields[foldASCII(f.name)] = f
	}
	return parsed.SchemaName, fields, nil
}

func (spec fieldJSON) field(isMetric bool) (*field, error) {
	kind, known := dataTypes[spec.DataType]
	switch {
	case spec.Name == "":
		return nil, errors.New("it has no name")
	case !known:
		return nil, fmt.Errorf("the dataType %.40q is not one that Pinot stores", spec.DataType)
	}
	f := &field{name: spec.Name, typ: kind.single, set: kind.set, fallback: kind.dimensionDefault}
	if isMetric {
		f.fallback = cmp.Or(kind.metricDefault, f.fallback)
	}
	if stated := fromJSON(spec.DefaultNullValue); stated != nil {
		f.fallback = stated
	}
	if err := kind.check(f.fallback); err != nil {
		return nil, fmt.Errorf("defaultNullValue: %w", err)
	}
	if spec.SingleValueField == nil || *spec.SingleValueField {
		return f, nil
	}
	if kind.multiple == 0 {
		return nil, fmt.Errorf("a list of %s is not a type that Pinot's brokers can read", spec.DataType)
	}
	f.typ, f.setList = kind.multiple, kind.setList
	return f, nil
}

// fieldsOf returns the fields of columns that t has, spelled as the query does.
func (t table) fieldsOf(names []string) []field {
	fields := make([]field, len(names))
	for i, name := range names {
		if t.isVirtual(name) {
			fields[i] = field{typ: datatable.TypeString, set: dataTypes["STRING"].set}
		} else {
			fields[i] = *t.fields[foldASCII(name)]
		}
		fields[i].name = name
	}
	return fields
}
