package sqlitedb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// A sqlError is a failure with the code that the client should see.
type sqlError struct {
	code    datatable.Code
	message string
}

var errReadOnly = sqlError{datatable.CodeAccessDenied, "this server only reads its one database: send a SELECT"}

func (e sqlError) Error() string { return e.message }

func (e sqlError) Unwrap() error { return datatable.Exception{Code: e.code, Message: e.message} }

func (e sqlError) Is(target error) bool {
	return e.code == datatable.CodeResourceLimit && target == sched.ErrResourceLimit
}

// explain turns an error of SQLite's into one for the client.
func explain(ctx context.Context, err error, limits Limits) error {
	if err == nil {
		return nil
	}
	code, ok := errors.AsType[sqlite3.ErrorCode](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !ok:
		return err
	case code == sqlite3.AUTH, code == sqlite3.ERROR && strings.HasPrefix(messageOf(err), "not authorized"):
		return errReadOnly
	case errors.Is(err, sqlite3.READONLY_ROLLBACK):
		return sqlError{datatable.CodeExecution, "a writer died in a transaction and left a -journal file: " +
			"read the database once with write access, as with the sqlite3 shell, to roll it back"}
	case errors.Is(err, sqlite3.READONLY_DIRECTORY), code == sqlite3.CANTOPEN && errors.Unwrap(err) == nil:
		return sqlError{datatable.CodeExecution, messageOf(err) +
			": even to read a database in WAL mode, the server must be able to create and write its -wal and -shm files"}
	case code == sqlite3.TOOBIG:
		return overLimit("a text or blob is longer than", int64(limits.Value))
	case code == sqlite3.FULL:
		return overLimit("temporary files have filled the disk or their limit of", limits.Spill)
	}
	return sqlError{datatable.CodeExecution, messageOf(err)}
}

// explainPanic handles go-sqlite3's ways of running out of memory: a panic with
// a value that it does not export for the heap, and a bad index for the stack.
// Either harms only that connection's own memory.
func explainPanic(cause any, limits Limits) error {
	if fmt.Sprint(cause) == "sqlite3: out of memory" {
		return outgrownError{overLimit("the statement needs more memory than", limits.Memory)}
	}
	if errno, ok := cause.(syscall.Errno); ok { // from mapping the connection's memory
		return noRoomError{sqlError{datatable.CodeResourceLimit,
			fmt.Sprintf("the system will not give SQLite another %d MiB of address space: %v", limits.Memory>>20, errno)}}
	}
	return sqlError{datatable.CodeExecution, fmt.Sprintf("SQLite gave up, most likely because the statement nests too deeply (%v)", cause)}
}

func overLimit(what string, limit int64) error {
	return sqlError{datatable.CodeResourceLimit, fmt.Sprintf("%s %d MiB", what, limit>>20)}
}

func messageOf(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
}
