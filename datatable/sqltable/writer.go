package sqltable

import (
	"fmt"
	"strings"

	"github.com/tablewire/tablewire/datatable"
)

// A rowWriter appends rows to a builder, and counts them for its errors.
type rowWriter struct {
	builder *datatable.Builder
	schema  datatable.Schema
	columns []column
	db      *database
	written int64
}

func (w *rowWriter) write(row []any) error {
	for i, value := range row {
		if refused, ok := value.(refusal); ok {
			return w.misfit(i, string(refused), w.db.text)
		}
		if c := &w.schema[i]; isArray(c.Type) && value != nil {
			if err := arraySetters[c.Type](w.builder, value); err != nil {
				return w.misfit(i, err.Error(), w.db.text)
			}
		} else if !setCell(w.builder, c, value) {
			if raw, ok := value.([]byte); ok && w.columns[i].textual {
				value = string(raw)
			}
			return w.misfit(i, sketch(value), w.db.castFor(value))
		}
	}
	w.written++
	return w.builder.EndRow()
}

func (w *rowWriter) misfit(column int, value, cast string) error {
	return &ValueError{Row: w.written, Index: column, Column: w.schema[column], value: value, cast: cast}
}

// A ValueError reports a value that its column's type cannot hold unchanged.
type ValueError struct {
	// Row and Index are the positions of the row and the column, from 0.
	Row    int64
	Index  int
	Column datatable.Column

	value, cast string
}

// Error names the cell, and says why it does not fit.
func (e *ValueError) Error() string {
	article, name := "a", e.Column.Type.String()
	if e.Column.Logical.Kind != 0 {
		name = e.Column.Logical.String()
	}
	if strings.HasPrefix(strings.ToUpper(name), "INT") {
		article = "an"
	}
	return fmt.Sprintf("sqltable: row %d, column %d (%.80q): %s %s column cannot hold %s; select it as CAST(... AS %s)",
		e.Row, e.Index, e.Column.Name, article, name, e.value, e.cast)
}
