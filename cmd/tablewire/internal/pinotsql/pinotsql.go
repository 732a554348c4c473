// Package pinotsql answers the plain selections of Pinot's brokers from SQLite, so that
// the command can stand in for a Pinot server.
//
// Start at [Handler.Handle]. unsupported.go refuses all but plain selections, and table.go
// writes the SQL. With a Pinot schema, schema.go, field.go and convert.go give each column
// that schema's type. census.go counts the statistics that a broker expects.
package pinotsql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

// A Handler turns a [pinot.Query] into SQL for DB, and passes other requests on as they are.
type Handler struct {
	DB *sqlitedb.DB
	// SegmentColumn, if set, names the column that holds each row's segment. A
	// query then gets only the rows of the segments that it names.
	SegmentColumn string

	schemas map[string]schema // by the table's folded name
}

// Handle implements [sched.Handler].
func (h Handler) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	q, ok := req.Body.(*pinot.Query)
	if !ok {
		return h.DB.Handle(ctx, req, res)
	}
	began := time.Now()
	if what := unsupported(q); what != "" {
		return fmt.Errorf("%w: this server answers only plain selections (columns or *, LIMIT, OFFSET), and the query has %s", sched.ErrBadRequest, what)
	}
	t, err := h.table(ctx, withoutType(q.Table))
	if err != nil {
		return err
	}
	names, err := t.selected(q.Select)
	if err != nil {
		return err
	}
	segments := slices.Compact(slices.Sorted(slices.Values(slices.Concat(q.Segments, q.OptionalSegments))))
	found, err := h.takeCensus(ctx, t, segments, q)
	if err != nil {
		return err
	}

	translated := *req
	translated.Query = t.selection(names, segments, q)
	if t.fields == nil {
		err = h.DB.Handle(ctx, &translated, res)
	} else {
		err = h.convertRows(ctx, translated.Query, t.fieldsOf(names), keepsNulls(q), res)
	}
	if err != nil {
		return err
	}
	res.AddError(found.missing(q.Segments))
	found.report(res, q, len(names), time.Since(began))
	return nil
}

func withoutType(table string) string {
	if name, ok := strings.CutSuffix(table, "_OFFLINE"); ok {
		return name
	}
	return strings.TrimSuffix(table, "_REALTIME")
}

func keepsNulls(q *pinot.Query) bool {
	return strings.EqualFold(q.Options["enableNullHandling"], "true")
}

// convertRows answers with the types of a Pinot schema, whatever SQLite stores.
func (h Handler) convertRows(ctx context.Context, sql string, fields []field, keepNulls bool, res *sched.Result) error {
	columns := make(datatable.Schema, len(fields))
	for i, f := range fields {
		columns[i] = datatable.Column{Name: f.name, Type: f.typ}
	}
	b := res.Rows(columns)
	return h.DB.EachRow(ctx, sql, func(row []any) error {
		for i, value := range row {
			if err := fields[i].write(b, value, keepNulls); err != nil {
				return fmt.Errorf("column %q is %v in the Pinot schema: %w", fields[i].name, fields[i].typ, err)
			}
		}
		return b.EndRow()
	})
}
