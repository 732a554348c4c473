package sqlitedb

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// A connector is a database/sql driver that only queries. The one that comes
// with go-sqlite3 turns text that looks like a time into a time.Time, which
// loses its spelling, and panics when a statement runs out of memory.
type connector struct {
	uri    string
	limits Limits
	spill  *databuffer.Budget
	memory *databuffer.Budget // of all connections
}

func (c connector) Driver() driver.Driver { return c }

func (c connector) Open(string) (driver.Conn, error) { return c.Connect(context.Background()) }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.memory.Charge(c.limits.Memory) != nil {
		return nil, noRoomError{overLimit("other statements leave too little of SQLite's memory, whose limit is", c.memory.Limit)}
	}
	opened := &conn{limits: c.limits, memory: c.memory, interrupt: newInterrupt(ctx)}
	opened.files = registerVFS(opened, c.spill)
	raw, err := c.open(ctx, opened.files.name)
	if err != nil {
		opened.release()
		return nil, err
	}
	opened.raw = raw
	if err := opened.call(opened.interrupt, opened.setUp); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}

func (c connector) open(ctx context.Context, vfs string) (_ *sqlite3.Conn, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = explainPanic(cause, c.limits)
		}
	}()
	raw, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, c.limits.Memory), c.uri+"?mode=ro&vfs="+vfs)
	return raw, explain(ctx, err, c.limits)
}

type conn struct {
	memory *databuffer.Budget // which it has charged limits.Memory
	raw    *sqlite3.Conn
	limits Limits
	files  *connVFS
	broken bool
	// interrupt is that of the call in progress.
	interrupt *interrupt
	busySince time.Time
	// readsTable is whether the last statement compiled reads a table's column.
	readsTable bool
}

func (c *conn) setUp() error {
	c.raw.Limit(sqlite3.LIMIT_LENGTH, c.limits.Value)
	// Older views write strings in double quotes, which stock SQLite accepts.
	_, err := c.raw.Config(sqlite3.DBCONFIG_DQS_DML, true)
	return errors.Join(err, c.raw.BusyHandler(c.awaitWriter), fts5.Register(c.raw), rtree.Register(c.raw), c.confine())
}

// call runs work, which uses SQLite, until it is interrupted.
func (c *conn) call(i *interrupt, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.broken, err = true, explainPanic(cause, c.limits)
		}
	}()
	c.interrupt = i
	c.raw.SetInterrupt(i)
	err = work()
	if err != nil && i.err != nil && i.Context.Err() == nil {
		return i.err
	}
	return explain(i.Context, err, c.limits)
}

// QueryContext implements [driver.QueryerContext].
func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	r := &rows{interrupt: newInterrupt(ctx), conn: c}
	err := c.call(r.interrupt, func() (err error) {
		r.stmt, err = c.compile(query)
		if err != nil {
			return err
		}
		if err := bind(r.stmt, args); err != nil {
			return err
		}
		return r.start()
	})
	if err != nil {
		_ = r.Close() // it can only repeat err
		return nil, err
	}
	return r, nil
}

// compile returns the one statement in query, for the caller to close even after an error.
func (c *conn) compile(query string) (*sqlite3.Stmt, error) {
	if strings.ContainsRune(query, 0) {
		return nil, sqlError{datatable.CodeSQLParsing, "the SQL contains a NUL character"}
	}
	c.readsTable = false
	stmt, tail, err := c.raw.Prepare(query)
	switch {
	case errors.Is(err, sqlite3.ERROR):
		return nil, sqlError{datatable.CodeSQLParsing, messageOf(err)}
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, sqlError{datatable.CodeSQLParsing, "the request holds no SQL statement"}
	case !stmt.ReadOnly() || stmt.ColumnCount() == 0:
		return stmt, errReadOnly
	}
	// Comments and semicolons compile to nothing.
	if next, _, err := c.raw.Prepare(tail); next != nil || err != nil {
		return stmt, errors.Join(sqlError{datatable.CodeSQLParsing, "send one SQL statement at a time"}, next.Close())
	}
	return stmt, nil
}

// IsValid implements [driver.Validator].
func (c *conn) IsValid() bool { return !c.broken }

func (c *conn) Close() error {
	defer c.release()
	return c.call(newInterrupt(context.Background()), c.raw.Close)
}

func (c *conn) release() {
	c.files.unregister()
	c.memory.Refund(c.limits.Memory)
}

func (*conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
