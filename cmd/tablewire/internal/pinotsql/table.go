package pinotsql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/transport/pinot"
)

const (
	star = pinot.Identifier("*")
	// segmentName is Pinot's virtual column.
	segmentName = "$segmentName"
)

// A table is a SQLite table or view, as a broker sees it.
type table struct {
	name          string
	stored        []string
	segmentColumn string // empty if segments play no part
	fields        schema // nil without a Pinot schema
}

func (h Handler) table(ctx context.Context, name string) (table, error) {
	stored, err := h.DB.Columns(ctx, name)
	t := table{name, stored, h.SegmentColumn, h.schemas[foldASCII(name)]}
	switch {
	case err != nil:
	case len(stored) == 0:
		err = datatable.Exception{Code: datatable.CodeTableMissing, Message: fmt.Sprintf("no such table: %.200q", name)}
	case t.segmentColumn != "" && !t.stores(t.segmentColumn):
		err = datatable.Exception{Code: datatable.CodeUnknownColumn, Message: fmt.Sprintf("the table %.200q lacks the segment column %q", name, t.segmentColumn)}
	}
	return t, err
}

func (t table) stores(name string) bool {
	return slices.ContainsFunc(t.stored, func(stored string) bool { return sameName(stored, name) })
}

// selected returns the columns in the order that a broker expects, since it
// takes them by position: each once, and for * all of them by name.
func (t table) selected(list []pinot.Expression) (names []string, err error) {
	if list[0] == star {
		return t.everyColumn(), nil
	}
	seen := make(map[string]bool)
	for _, e := range list {
		name := string(e.(pinot.Identifier))
		if seen[name] {
			continue
		}
		if !t.has(name) {
			return nil, datatable.Exception{Code: datatable.CodeUnknownColumn, Message: fmt.Sprintf("no such column: %.200q", name)}
		}
		seen[name], names = true, append(names, name)
	}
	return names, nil
}

func (t table) has(name string) bool {
	if t.isVirtual(name) {
		return true
	}
	return t.stores(name) && (t.fields == nil || t.fields[foldASCII(name)] != nil)
}

func (t table) isVirtual(name string) bool { return name == segmentName && t.segmentColumn != "" }

func (t table) everyColumn() (names []string) {
	for f := range maps.Values(t.fields) {
		names = append(names, f.name)
	}
	if t.fields == nil { // Pinot's own servers have no segment column
		names = slices.DeleteFunc(slices.Clone(t.stored), func(name string) bool { return t.segmentColumn != "" && sameName(name, t.segmentColumn) })
	}
	slices.SortFunc(names, compareLikeJava)
	return names
}

// column is qualified, because SQLite would take a bare "name" for a string if the column were gone by then.
func (t table) column(name string) string {
	if t.isVirtual(name) {
		name = t.segmentColumn
	}
	return "t." + quote(name)
}

// segment is compared byte by byte, whatever its column's collation.
func (t table) segment() string { return t.column(segmentName) + " COLLATE BINARY" }

// from returns the clauses that pick the rows of the given segments.
func (t table) from(segments []string) string {
	from := "FROM " + quote(t.name) + " AS t"
	if t.segmentColumn == "" {
		return from
	}
	literals := make([]string, len(segments))
	for i, name := range segments {
		literals[i] = literal(name)
	}
	return fmt.Sprintf("%s WHERE %s IN (%s)", from, t.segment(), strings.Join(literals, ", "))
}

func (t table) selection(names, segments []string, q *pinot.Query) string {
	columns := make([]string, len(names))
	for i, name := range names {
		columns[i] = t.column(name) + " AS " + quote(name)
	}
	return fmt.Sprintf("SELECT %s %s LIMIT %d OFFSET %d", strings.Join(columns, ", "), t.from(segments), q.Limit, q.Offset)
}

func sameName(a, b string) bool { return len(a) == len(b) && foldASCII(a) == foldASCII(b) }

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

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
