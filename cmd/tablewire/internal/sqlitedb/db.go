// Package sqlitedb answers untrusted SQL from one SQLite file, which it can read and
// nothing more.
//
// Start at [DB.Handle], which copies a query's rows with package sqltable. conn.go and
// rows.go are a small database/sql driver beneath it. confine.go keeps a connection
// read-only, and memory.go and spill.go bound its memory and temporary files. interrupt.go
// and files.go let a long statement give way to other requests.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/sched"
)

// Limits bound what hostile SQL can take. All are in bytes, and only TotalMemory may be zero.
type Limits struct {
	// Memory is SQLite's own memory, for each running statement.
	Memory int64
	// TotalMemory is that of all statements together. Zero means no limit.
	//
	// With no limit, each open statement takes all of Memory as address space, and fails if
	// the system refuses that, as under ulimit -v.
	TotalMemory int64
	// Value is the length of one text or blob.
	Value int
	// Spill is the disk space of temporary files, for all statements together.
	// It is raised to four times the database's size, so that any table can be sorted.
	Spill int64
}

// DefaultLimits returns limits that ordinary queries do not meet.
func DefaultLimits() Limits { return Limits{Memory: 512 << 20, Value: 128 << 20, Spill: 4 << 30} }

// connLifetime is short because a connection's memory shrinks only when it closes.
const connLifetime = 10 * time.Second

// A DB is a [sched.Handler] whose queries are SQL.
type DB struct {
	pool      *sql.DB
	connector connector // the pool's
	maxMemory int64     // of one statement
}

// Open checks that path is a SQLite database, and opens it for reading.
func Open(ctx context.Context, path string, limits Limits) (*DB, error) {
	db, err := open(ctx, path, limits)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("cannot open the database %q: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, limits Limits) (*DB, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() == 0:
		return nil, errors.New("the file is empty")
	}
	// Links go first, because Abs would cancel a ".." against one.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}

	limits.Spill = max(limits.Spill, 4*info.Size())
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	db := &DB{maxMemory: limits.Memory}
	if limits.TotalMemory > 0 {
		db.maxMemory = min(limits.Memory, limits.TotalMemory)
		limits.Memory = min(db.maxMemory, MinTotalMemory)
	}
	db.connector = connector{uri.String(), limits, &databuffer.Budget{Limit: limits.Spill}, &databuffer.Budget{Limit: limits.TotalMemory}}
	db.pool = sql.OpenDB(db.connector)
	db.pool.SetMaxIdleConns(maxIdle())
	db.pool.SetConnMaxLifetime(connLifetime)

	err = db.withSession(ctx, always, func(session *sql.Conn) error {
		return session.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema").Scan(new(int))
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close closes the file. Requests that are still running may fail.
func (db *DB) Close() error { return db.pool.Close() }

// Handle implements [sched.Handler].
//
// A column's type follows from its values, so the integer 7 and the text '7' look alike in
// a column that has both. A client can select typeof(x) too, to tell them apart.
func (db *DB) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	args, err := arguments(req.Params)
	if err != nil {
		return err
	}
	begun := false
	open := func(schema datatable.Schema) *datatable.Builder {
		begun = true
		return res.Rows(schema)
	}
	return db.withSession(ctx, func() bool { return !begun }, func(session *sql.Conn) error {
		// Statements that overlap on one connection share a snapshot, so the replay sees the same rows.
		run := func() (*sql.Rows, error) { return session.QueryContext(ctx, req.Query, args...) }
		rows, err := run()
		if err != nil {
			return err
		}
		defer rows.Close()
		limit, err := replayBytes(ctx, session, req.Query, args)
		if err != nil {
			return err
		}
		return sqltable.Copy(ctx, rows, open, sqltable.Options{Replay: run, ReplayBytes: limit})
	})
}
