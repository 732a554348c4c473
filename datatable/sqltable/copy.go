package sqltable

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// DefaultLookAheadBytes is the default of [Options.LookAheadBytes].
const DefaultLookAheadBytes = 1 << 20

// Options configure [Copy]. The zero value chooses types from the first rows.
type Options struct {
	// Dialect, if set, takes every column's type from its declaration.
	Dialect Dialect

	// Convert, if set, is called once for each column. It can give the column a
	// type, and replace its values. It comes before Type, and Type before Dialect.
	Convert func(*sql.ColumnType) Conversion

	// Type, if set, returns a column's type, or zero to leave it to Dialect or to
	// the values. When every column's type is known, no row is held back.
	// It may return INT, LONG, FLOAT, DOUBLE, BOOLEAN,
	// TIMESTAMP, STRING, JSON, BYTES, UUID or BIG_DECIMAL, or any array but
	// TIMESTAMP_ARRAY for lists and for arrays in PostgreSQL's text form. See [PostgreSQL].
	Type func(*sql.ColumnType) datatable.Type

	// Wait, if set, is called around every wait for the database, as a handler's
	// Result.Yield should be. It must call its argument and return its error, or
	// one of its own. Each call fetches about 64 KiB of rows.
	Wait func(wait func() error) error

	// LookAheadBytes is the memory, in bytes, at which Copy stops holding rows
	// back to see their values. Zero means [DefaultLookAheadBytes].
	LookAheadBytes int64

	// Replay, if set, runs the query again while the first run is still open,
	// preferably on the same snapshot. Copy calls it once if the result is longer
	// than the look-ahead, and reads the rows only to choose the types.
	Replay func() (*sql.Rows, error)
	// ReplayBytes ends that reading early, so that an endless result still
	// starts. It counts about the least that a database takes to store the rows:
	// 4 bytes a row, 1 a value, and the length of text and blobs. Zero means no limit.
	ReplayBytes int64
}

func (o Options) wait(wait func() error) error {
	if o.Wait == nil {
		return wait()
	}
	return o.Wait(wait)
}

// Copy appends rows to the builder that open returns, and closes rows. It calls
// open once, when it knows the schema, even for an empty result; the builder
// stays the caller's to finish or release. Rows that are held back are charged
// to the account in ctx, if there is one. Under a scheduler it waits for memory
// and gives way to other requests as a builder does, with rows still open.
//
// A table holds one result set, so a second one is an error.
// Errors of the driver and of the builder are returned as they are.
func Copy(ctx context.Context, rows *sql.Rows, open func(datatable.Schema) *datatable.Builder, options Options) error {
	defer rows.Close()
	err := copyRows(ctx, rows, open, options, "")
	if err != nil {
		_ = options.wait(rows.Close) // which may read the remaining rows
	}
	return err
}

// copyRows takes the text of the query, if that is known.
func copyRows(ctx context.Context, rows *sql.Rows, open func(datatable.Schema) *datatable.Builder, options Options, query string) error {
	dialect, err := dialectOf(rows, options.Dialect)
	if err != nil {
		return err
	}
	if dialect == DialectDuckDB && duckDropsRows(query) {
		return errSeveralResults
	}
	db := &databases[dialect]
	columns, err := describe(rows, db, options)
	if err != nil {
		return err
	}
	held := backlog{account: databuffer.AccountFrom(ctx)}
	source := newScanner(ctx, rows, db, columns, options)
	defer source.release()
	defer held.release()
	if slices.ContainsFunc(columns, column.undecided) {
		if err := survey(ctx, source, columns, &held, options); err != nil {
			return err
		}
	}

	schema := make(datatable.Schema, len(columns))
	for i, c := range columns {
		schema[i] = datatable.Column{Name: c.name, Type: c.choose(), Logical: c.logical}
	}
	out := rowWriter{builder: open(schema), schema: schema, columns: columns, db: db}
	for _, row := range held.rows {
		if err := out.write(row); err != nil {
			return err
		}
	}
	held.release()
	for source.next() {
		if err := out.write(source.row); err != nil {
			return err
		}
	}
	return source.err
}

// survey notes the kinds of value in each column, and keeps in held the rows
// that it takes from source.
func survey(ctx context.Context, source *scanner, columns []column, held *backlog, options Options) error {
	for source.next() {
		full := held.bytes >= cmp.Or(options.LookAheadBytes, DefaultLookAheadBytes)
		observe(columns, source.row)
		if err := held.add(ctx, source.row); err != nil {
			return err
		}
		if full {
			return replay(ctx, source.db, columns, options)
		}
	}
	return source.err
}

func replay(ctx context.Context, db *database, columns []column, options Options) error {
	if options.Replay == nil {
		return nil
	}
	var rows *sql.Rows
	err := options.wait(func() (err error) {
		rows, err = options.Replay()
		return err
	})
	if rows != nil {
		defer func() { _ = options.wait(rows.Close) }()
	}
	if err != nil {
		return err
	}
	source := newScanner(ctx, rows, db, columns, options)
	defer source.release()
	for read := int64(0); (options.ReplayBytes == 0 || read < options.ReplayBytes) && source.next(); {
		observe(columns, source.row)
		read += 4 + int64(len(columns)) + payloadBytes(source.row)
	}
	return source.err
}

// A backlog holds rows until their schema is known.
type backlog struct {
	account databuffer.Account
	rows    [][]any
	bytes   int64
	charged int64
}

func (b *backlog) add(ctx context.Context, row []any) error {
	b.bytes += heapBytes(row)
	if b.account != nil && b.bytes >= b.charged+databuffer.PageSize {
		if err := charge(ctx, b.account, b.bytes-b.charged); err != nil {
			return err
		}
		b.charged = b.bytes
	}
	b.rows = append(b.rows, slices.Clone(row))
	return nil
}

func (b *backlog) release() {
	if b.charged > 0 {
		b.account.Refund(b.charged)
	}
	*b = backlog{}
}

// charge waits for room, if the account can.
func charge(ctx context.Context, account databuffer.Account, bytes int64) error {
	if waiting, ok := account.(databuffer.WaitingAccount); ok {
		_, err := waiting.AwaitCharge(ctx, bytes, bytes)
		return err
	}
	return account.Charge(bytes)
}
