package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// batchBytes is the memory at which a batch ends. It spreads the cost of a call
// of Options.Wait over up to 2,000 values.
const batchBytes = 64 << 10

// A scanner reads rows as the values that [column.take] gives. They are safe to
// keep, but the row is overwritten.
//
// Nothing tells whether a driver's next row has arrived, so any of them may be
// a wait. With Options.Wait, rows are therefore fetched in batches.
type scanner struct {
	row []any
	err error

	ctx     context.Context
	pacer   timeslice.Pacer
	rows    *sql.Rows
	db      *database
	columns []column
	read    int64 // rows
	fetched []any // the row that targets point into
	targets []any
	wait    func(func() error) error

	batch        []any // row after row
	size, served int   // in rows
	ended        bool
	account      databuffer.Account
	charged      int64
}

func newScanner(ctx context.Context, rows *sql.Rows, db *database, columns []column, options Options) *scanner {
	s := &scanner{
		ctx: ctx, pacer: timeslice.NewPacer(ctx), account: databuffer.AccountFrom(ctx),
		rows: rows, db: db, columns: columns,
		fetched: make([]any, len(columns)), targets: make([]any, len(columns)), wait: options.Wait,
	}
	for i := range s.fetched {
		s.targets[i] = &s.fetched[i]
	}
	return s
}

// next reads a row. After it returns false, err tells a failure from the end.
func (s *scanner) next() bool {
	if s.wait == nil {
		if s.ended { // or the driver might go on with another statement's rows
			return false
		}
		s.row, s.err = s.fetched, s.fetch()
		return s.err == nil && !s.ended
	}
	if s.served == s.size && !s.ended {
		s.err = s.wait(s.fetchBatch)
	}
	if s.err != nil || s.served == s.size {
		return false
	}
	s.row = s.batch[s.served*len(s.fetched):][:len(s.fetched)]
	s.served++
	return true
}

func (s *scanner) fetchBatch() error {
	clear(s.batch)
	s.batch, s.size, s.served = s.batch[:0], 0, 0
	s.release()
	var bytes int64
	for bytes < batchBytes {
		if err := s.fetch(); err != nil {
			return err
		}
		if s.ended {
			break
		}
		s.batch = append(s.batch, s.fetched...)
		s.size++
		bytes += heapBytes(s.fetched)
	}
	if s.account == nil || bytes < databuffer.PageSize {
		return nil
	}
	if err := charge(s.ctx, s.account, bytes); err != nil {
		return err
	}
	s.charged = bytes
	return nil
}

func (s *scanner) release() {
	if s.charged > 0 {
		s.account.Refund(s.charged)
		s.charged = 0
	}
}

// fetch takes one row from the driver, or sets ended.
func (s *scanner) fetch() error {
	// A survey's rows reach no builder. Between rows, database/sql holds none of the connection's locks.
	if err := s.pacer.Step(s.ctx, 1); err != nil {
		return err
	}
	s.ended = !s.rows.Next()
	if s.ended {
		return s.finish()
	}
	if err := s.rows.Scan(s.targets...); err != nil {
		return err
	}
	for i, value := range s.fetched {
		taken, err := s.columns[i].take(value)
		if err != nil {
			return s.failure(i, err)
		}
		s.fetched[i] = taken
	}
	s.read++
	return nil
}

func (s *scanner) failure(column int, cause error) error {
	c, advice := s.columns[column], ""
	if c.own == nil {
		advice = "; select it as CAST(... AS " + s.db.text + "), or set Options.Convert"
	}
	return fmt.Errorf("sqltable: row %d, column %d (%.80q): %w%s", s.read, column, c.name, cause, advice)
}

var errSeveralResults = errors.New("sqltable: the query gives more than one result set, and a table holds only one")

// finish reads on to the query's very end, where more rows or an error may still come.
func (s *scanner) finish() error {
	for s.rows.Err() == nil && s.rows.NextResultSet() {
		columns, err := s.rows.Columns()
		if err != nil {
			return err
		}
		if len(columns) > 0 || s.rows.Next() { // a statement that returns nothing has neither
			return errSeveralResults
		}
	}
	return s.rows.Err()
}

// heapBytes estimates the memory that holding row takes.
func heapBytes(row []any) int64 {
	const sliceBytes, boxedBytes = 24, 32
	return sliceBytes + boxedBytes*int64(len(row)) + payloadBytes(row)
}

func payloadBytes(row []any) (n int64) {
	for _, value := range row {
		switch v := value.(type) {
		case string:
			n += int64(len(v))
		case []byte:
			n += int64(len(v))
		case list:
			n += heapBytes(v)
		case datatable.Decimal:
			if v.Unscaled != nil {
				n += int64(v.Unscaled.BitLen() / 8)
			}
		}
	}
	return n
}
