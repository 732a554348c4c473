package sqltable

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"time"
)

// A scanner reads rows as the types of [driver.Value]. The values are safe to
// keep, but the row is overwritten.
type scanner struct {
	rows    *sql.Rows
	row     []any
	targets []any
	err     error
}

func newScanner(rows *sql.Rows, columns int) *scanner {
	s := &scanner{rows: rows, row: make([]any, columns), targets: make([]any, columns)}
	for i := range s.row {
		s.targets[i] = &s.row[i]
	}
	return s
}

// next reads a row. After it returns false, err tells a failure from the end.
func (s *scanner) next() bool {
	if !s.rows.Next() {
		s.err = s.rows.Err()
		return false
	}
	if s.err = s.rows.Scan(s.targets...); s.err != nil {
		return false
	}
	for i, value := range s.row {
		switch value.(type) {
		case nil, int64, float64, string, []byte, bool, time.Time:
		default:
			if s.row[i], s.err = standardize(value); s.err != nil {
				s.err = fmt.Errorf("sqltable: column %d: %w; select it as CAST(... AS TEXT)", i, s.err)
				return false
			}
		}
	}
	return true
}

// standardize converts the other types that some drivers give, such as float32.
func standardize(value any) (driver.Value, error) {
	if v, ok := value.(uint64); ok && int64(v) < 0 {
		return strconv.FormatUint(v, 10), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(value)
}

func payloadBytes(row []any) (n int64) {
	for _, value := range row {
		switch v := value.(type) {
		case string:
			n += int64(len(v))
		case []byte:
			n += int64(len(v))
		}
	}
	return n
}
