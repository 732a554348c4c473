// Package render shows results on a terminal, without holding them in memory and without
// passing on any escape code that they contain.
//
// Each format is a [Writer]. [Grid] prints aligned columns, [NewSummary] only the totals,
// and [Progress] adds a status line to another Writer. [Escape] makes text safe to print.
package render

import (
	"fmt"
	"io"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// A Writer shows the tables of one result.
type Writer interface {
	// Write shows the next table, which stays the caller's.
	Write(table *datatable.Table) error
	// Close marks the result as complete. It is not called after a failure.
	Close() error
}

// NewSummary returns a Writer that prints only the rows, the bytes, and the
// time from now until Close.
func NewSummary(w io.Writer) Writer { return &summary{out: w, start: time.Now()} }

type summary struct {
	out         io.Writer
	start       time.Time
	rows, bytes int64
}

func (s *summary) Write(table *datatable.Table) error {
	s.rows += int64(table.Rows())
	s.bytes += int64(table.Size())
	return nil
}

func (s *summary) Close() error {
	_, err := fmt.Fprintf(s.out, "%d rows, %d bytes, %.3fs\n", s.rows, s.bytes, time.Since(s.start).Seconds())
	return err
}
