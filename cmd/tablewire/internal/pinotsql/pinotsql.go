// Package pinotsql answers the plain selections of Pinot's brokers from SQLite.
package pinotsql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

const star = pinot.Identifier("*")

// A Handler turns a [pinot.Query] into SQL for DB, and passes other requests on as they are.
type Handler struct{ DB *sqlitedb.DB }

// Handle implements [sched.Handler].
func (h Handler) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	query, ok := req.Body.(*pinot.Query)
	if !ok {
		return h.DB.Handle(ctx, req, res)
	}
	sql, err := h.translate(ctx, query)
	if err != nil {
		return err
	}
	translated := *req
	translated.Query = sql
	return h.DB.Handle(ctx, &translated, res)
}

func (h Handler) translate(ctx context.Context, q *pinot.Query) (string, error) {
	if what := unsupported(q); what != "" {
		return "", fmt.Errorf("%w: this server answers only plain selections (columns or *, LIMIT, OFFSET), and the query has %s", sched.ErrBadRequest, what)
	}
	table, ok := strings.CutSuffix(q.Table, "_OFFLINE")
	if !ok {
		table = strings.TrimSuffix(table, "_REALTIME")
	}
	stored, err := h.DB.Columns(ctx, table)
	if err != nil {
		return "", err
	}
	if len(stored) == 0 {
		return "", datatable.Exception{Code: datatable.CodeTableMissing, Message: fmt.Sprintf("no such table: %.200q", table)}
	}
	names, err := selected(q.Select, stored)
	if err != nil {
		return "", err
	}
	for i, name := range names {
		// SQLite would take a bare "name" for a string if the column were gone by then.
		names[i] = "t." + quote(name) + " AS " + quote(name)
	}
	return fmt.Sprintf("SELECT %s FROM %s AS t LIMIT %d OFFSET %d", strings.Join(names, ", "), quote(table), q.Limit, q.Offset), nil
}

// unsupported names the first thing that makes q more than a plain selection.
func unsupported(q *pinot.Query) string {
	switch {
	case q.Explain:
		return "EXPLAIN"
	case q.Subquery != nil:
		return "a subquery"
	case q.Join != nil:
		return "a join"
	case len(q.PhysicalTables) > 0:
		return "a logical table"
	case q.Filter != nil:
		return "a filter"
	case len(q.GroupBy) > 0, len(q.GroupingSets) > 0:
		return "GROUP BY"
	case q.Having != nil:
		return "HAVING"
	case len(q.OrderBy) > 0:
		return "ORDER BY"
	case len(q.Select) == 0:
		return "no columns"
	}
	for _, e := range q.Select {
		switch e := e.(type) {
		case pinot.Identifier:
			if e == star && len(q.Select) > 1 {
				return "* beside other columns"
			}
		case pinot.Function:
			return fmt.Sprintf("the function %.40q", e.Name)
		default:
			return "a constant"
		}
	}
	return ""
}

// selected returns the columns in the order that a broker expects, since it
// takes them by position: each once, and for * all of them by name.
func selected(list []pinot.Expression, stored []string) (names []string, err error) {
	if list[0] == star {
		return slices.SortedFunc(slices.Values(stored), compareLikeJava), nil
	}
	known := make(map[string]bool, len(stored))
	for _, name := range stored {
		known[foldASCII(name)] = true
	}
	seen := make(map[string]bool)
	for _, e := range list {
		name := string(e.(pinot.Identifier))
		if seen[name] {
			continue
		}
		if !known[foldASCII(name)] {
			return nil, datatable.Exception{Code: datatable.CodeUnknownColumn, Message: fmt.Sprintf("no such column: %.200q", name)}
		}
		seen[name], names = true, append(names, name)
	}
	return names, nil
}

func compareLikeJava(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

// foldASCII ignores case as SQLite does in names.
func foldASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
