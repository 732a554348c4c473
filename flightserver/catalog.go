package flightserver

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// A Catalog lists the tables that a request's sender may query. Catalogs, schemas
// and table types are those of the tables, so they always agree.
type Catalog interface {
	Tables(ctx context.Context, req *sched.Request) ([]Table, error)
	// Columns describes one of those tables.
	Columns(ctx context.Context, req *sched.Request, table Table) (datatable.Schema, error)
}

// A Table is an entry of a [Catalog].
type Table struct {
	// Catalog and Schema are the namespaces that hold the table. Either may be empty.
	Catalog, Schema string
	Name            string
	// Type is such as "TABLE" or "VIEW".
	Type string
}

// A listing answers a Flight SQL command that asks about the server.
type listing struct {
	schema *arrow.Schema
	fill   func(ctx context.Context, req *sched.Request, b *array.RecordBuilder) error
}

func (l *listing) write(ctx context.Context, req *sched.Request, offer func(any) error) error {
	b := array.NewRecordBuilder(memory.NewGoAllocator(), l.schema)
	defer b.Release()
	if err := l.fill(ctx, req, b); err != nil {
		return err
	}
	batch := b.NewRecordBatch()
	defer batch.Release()
	return offer(batch)
}

// listingOf returns nil for a command that is not supported.
func (s *Service) listingOf(command proto.Message) *listing {
	switch command := command.(type) {
	case *flight.CommandGetSqlInfo:
		return sqlInfo(command.GetInfo())
	case *flight.CommandGetTableTypes:
		return s.list(schema_ref.TableTypes, filter{}, func(t Table) []string { return []string{t.Type} })
	case *flight.CommandGetCatalogs:
		return s.list(schema_ref.Catalogs, filter{}, func(t Table) []string { return []string{t.Catalog} })
	case *flight.CommandGetDbSchemas:
		return s.list(schema_ref.DBSchemas, filter{catalog: command.Catalog, schema: command.DbSchemaFilterPattern},
			func(t Table) []string { return []string{t.Catalog, t.Schema} })
	case *flight.CommandGetTables:
		schema := schema_ref.Tables
		if command.GetIncludeSchema() {
			schema = schema_ref.TablesWithIncludedSchema
		}
		return s.list(schema, filter{command.Catalog, command.DbSchemaFilterPattern, command.TableNameFilterPattern, command.GetTableTypes()},
			func(t Table) []string { return []string{t.Catalog, t.Schema, t.Name, t.Type} })
	default:
		return nil
	}
}

// list gives the distinct rows of the tables that pass f, in order. A field of schema past those is for the table's columns.
func (s *Service) list(schema *arrow.Schema, f filter, rowOf func(Table) []string) *listing {
	return &listing{schema, func(ctx context.Context, req *sched.Request, b *array.RecordBuilder) error {
		if s.Catalog == nil {
			return nil
		}
		return s.lookUp(ctx, func() error {
			all, err := s.Catalog.Tables(ctx, req)
			tables, filterErr := f.apply(all)
			if err := cmp.Or(err, filterErr); err != nil {
				return err
			}
			slices.SortFunc(tables, func(a, b Table) int { return slices.Compare(rowOf(a), rowOf(b)) })
			for _, table := range slices.CompactFunc(tables, func(a, b Table) bool { return slices.Equal(rowOf(a), rowOf(b)) }) {
				row := rowOf(table)
				for i, cell := range row {
					b.Field(i).(*array.StringBuilder).Append(strings.ToValidUTF8(cell, "\ufffd"))
				}
				if len(row) < schema.NumFields() {
					columns, err := s.Catalog.Columns(ctx, req, table)
					if err != nil {
						return err
					}
					b.Field(len(row)).(*array.BinaryBuilder).Append(serialize(columns))
				}
			}
			return nil
		})
	}}
}

// A filter chooses tables. schema and name are patterns as for LIKE, and nil matches anything.
type filter struct {
	catalog, schema, name *string
	types                 []string
}

func (f filter) apply(tables []Table) ([]Table, error) {
	schema, schemaErr := compileLike(f.schema)
	name, nameErr := compileLike(f.name)
	if err := cmp.Or(schemaErr, nameErr); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(tables), func(t Table) bool {
		return f.catalog != nil && *f.catalog != t.Catalog || !schema.MatchString(t.Schema) || !name.MatchString(t.Name) ||
			len(f.types) > 0 && !slices.ContainsFunc(f.types, func(want string) bool { return strings.EqualFold(want, t.Type) })
	}), nil
}

const maxPatternBytes = 4 << 10

// likeSyntax applies after regexp.QuoteMeta. A backslash makes a wildcard plain, as JDBC's callers expect.
var likeSyntax = strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")

func compileLike(pattern *string) (*regexp.Regexp, error) {
	switch {
	case pattern == nil:
		return regexp.MustCompile(""), nil
	case len(*pattern) > maxPatternBytes:
		return nil, fmt.Errorf("%w: a pattern has more than %d bytes", sched.ErrBadRequest, maxPatternBytes)
	}
	return regexp.Compile("(?s)^" + likeSyntax.Replace(regexp.QuoteMeta(*pattern)) + "$")
}
