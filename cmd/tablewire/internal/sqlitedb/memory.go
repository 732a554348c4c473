package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
)

// SQLite's memory is one region for each connection, whose greatest size is fixed
// when it opens and whose use cannot be watched. So under a limit for the node, a
// connection reserves that whole size. Pooled ones are small, and a statement that
// outgrows its own starts again on one of twice the size, which is closed after it.

// MinTotalMemory is what a pooled connection reserves, and so the least [Limits.TotalMemory].
const MinTotalMemory = 8 << 20

// An outgrownError says that a statement needed more memory than its connection has.
type outgrownError struct{ error }

func (e outgrownError) Unwrap() error { return e.error }

// A noRoomError says that a connection could not be given its memory.
type noRoomError struct{ error }

func (e noRoomError) Unwrap() error { return e.error }

func maxIdle() int { return 2 * runtime.GOMAXPROCS(0) }

func always() bool { return true }

// withSession calls work with a connection. While work outgrows that and is
// repeatable, it calls it again with a larger one.
func (db *DB) withSession(ctx context.Context, repeatable func() bool, work func(*sql.Conn) error) error {
	err := db.runOn(ctx, db.pool, work)
	for larger := db.connector; larger.limits.Memory < db.maxMemory && repeatable(); {
		if _, outgrown := errors.AsType[outgrownError](err); !outgrown {
			break
		}
		larger.limits.Memory = min(2*larger.limits.Memory, db.maxMemory)
		own := sql.OpenDB(larger)
		err = db.runOn(ctx, own, work)
		_ = own.Close() // work has its outcome already
	}
	return err
}

func (db *DB) runOn(ctx context.Context, pool *sql.DB, work func(*sql.Conn) error) error {
	session, err := pool.Conn(ctx)
	if _, full := errors.AsType[noRoomError](err); full {
		db.pool.SetMaxIdleConns(0) // closes the idle ones, which hold memory too
		db.pool.SetMaxIdleConns(maxIdle())
		session, err = pool.Conn(ctx)
	}
	if err != nil {
		return err
	}
	defer session.Close()
	return work(session)
}
