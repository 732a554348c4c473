package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/sched"
)

// A Catalog lists a database's tables and views, in the schema "main".
type Catalog struct{ DB *DB }

// Describe compiles a request's SQL without running it. The types are only those that
// the declarations suggest, since a result's own depend on its values.
func (c Catalog) Describe(ctx context.Context, req *sched.Request) (description flightserver.Description, err error) {
	err = c.DB.withSession(ctx, always, func(session *sql.Conn) error {
		return session.Raw(func(driverConn any) (err error) {
			description.Columns, err = driverConn.(*conn).describe(ctx, req.Query)
			return err
		})
	})
	return description, err
}

func (c *conn) describe(ctx context.Context, query string) (schema datatable.Schema, err error) {
	err = c.call(newInterrupt(ctx), func() error {
		stmt, err := c.compile(query)
		for i := 0; err == nil && i < stmt.ColumnCount(); i++ {
			schema = append(schema, datatable.Column{Name: strings.ToValidUTF8(stmt.ColumnName(i), "\ufffd"), Type: affinityOf(stmt.ColumnDeclType(i))})
		}
		return errors.Join(err, stmt.Close())
	})
	return schema, err
}

// affinityOf follows SQLite's rules for a column's affinity, in their order.
func affinityOf(declared string) datatable.Type {
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(strings.ToUpper(declared), part) {
				return true
			}
		}
		return false
	}
	switch {
	case has("INT"):
		return datatable.TypeLong
	case has("CHAR", "CLOB", "TEXT"):
		return datatable.TypeString
	case has("BLOB"):
		return datatable.TypeBytes
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite's rules of affinity have it
		return datatable.TypeDouble
	default:
		return datatable.TypeString
	}
}

// Tables implements [flightserver.Catalog].
func (c Catalog) Tables(ctx context.Context, _ *sched.Request) (tables []flightserver.Table, err error) {
	err = c.DB.withSession(ctx, always, func(session *sql.Conn) error {
		rows, err := session.QueryContext(ctx, `SELECT name, upper(type) FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`)
		if err != nil {
			return err
		}
		defer rows.Close()
		for tables = nil; rows.Next(); {
			table := flightserver.Table{Schema: "main"}
			if err := rows.Scan(&table.Name, &table.Type); err != nil {
				return err
			}
			tables = append(tables, table)
		}
		return rows.Err()
	})
	return tables, err
}

// Columns implements [flightserver.Catalog]. A view that no longer compiles has none, so that it does not hide the other tables.
func (c Catalog) Columns(ctx context.Context, _ *sched.Request, table flightserver.Table) (datatable.Schema, error) {
	description, err := c.Describe(ctx, &sched.Request{Query: `SELECT * FROM "` + strings.ReplaceAll(table.Name, `"`, `""`) + `"`})
	if failure, ok := errors.AsType[sqlError](err); ok && failure.code == datatable.CodeSQLParsing {
		return nil, nil
	}
	return description.Columns, err
}
