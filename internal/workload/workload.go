// Package workload makes the rows that benchmarks, the demo and load tests send.
//
// Every value is a function of its row number alone, so a server can generate
// a result of any length, and a client can check it, in constant memory.
package workload

import (
	"fmt"
	"slices"

	"github.com/tablewire/tablewire/datatable"
)

// batchRows keeps a generated batch in the processor's cache.
const batchRows = 1024

// Data is a run of one workload's rows, held as column slices: a [*Numeric], a [*Mixed] or a [*Lineitem].
type Data interface {
	Schema() datatable.Schema
	// Len returns the number of rows.
	Len() int
	// AppendRows appends the rows cell by cell.
	AppendRows(b *datatable.Builder) error
	// AppendColumns appends the rows as plain vectors.
	AppendColumns(b *datatable.Builder) error

	// generate replaces the contents with n rows, numbered from first.
	generate(first int64, n int)
	// matchers returns a matcher for each column of a table with this schema.
	matchers(table *datatable.Table) []matcher
}

// A Workload is an endless sequence of rows.
type Workload struct {
	// Name is "numeric", "mixed" or "lineitem".
	Name  string
	empty func() Data
}

// All returns the workloads.
func All() []Workload {
	return []Workload{
		{"numeric", func() Data { return new(Numeric) }},
		{"mixed", func() Data { return new(Mixed) }},
		{"lineitem", func() Data { return new(Lineitem) }},
	}
}

// Named returns the workload with the given name.
func Named(name string) (Workload, bool) {
	for _, w := range All() {
		if w.Name == name {
			return w, true
		}
	}
	return Workload{}, false
}

// Schema returns the workload's columns.
func (w Workload) Schema() datatable.Schema { return w.empty().Schema() }

// Data returns the first rows of the workload.
func (w Workload) Data(rows int) Data {
	data := w.empty()
	data.generate(0, rows)
	return data
}

// Generate appends the first rows of the workload to b, in constant memory.
func (w Workload) Generate(b *datatable.Builder, rows int64) error {
	batch := w.empty()
	for done := int64(0); done < rows; done += int64(batch.Len()) {
		batch.generate(done, int(min(rows-done, batchRows)))
		if err := batch.AppendColumns(b); err != nil {
			return err
		}
	}
	return nil
}

// random returns 64 well-mixed bits for one lane of a row. It is SplitMix64,
// whose state is a plain counter, so any row can be had without those before it.
func random(row int64, lane uint64) uint64 {
	x := (uint64(row)*16 + lane + 1) * 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// fraction maps random bits to [0, 1).
func fraction(bits uint64) float64 { return float64(int64(bits>>11)) / (1 << 53) }

// resize gives *s the length n, keeping its array if that is large enough.
func resize[T any](s *[]T, n int) { *s = slices.Grow((*s)[:0], n)[:n] }

// words returns count distinct strings of one length, which share one array.
func words(prefix string, count, length int) []string {
	text := make([]byte, 0, count*length)
	for i := range count {
		text = fmt.Appendf(text, "%s%0*d", prefix, length-len(prefix), i)
	}
	all, list := string(text), make([]string, count)
	for i := range list {
		list[i] = all[i*length:][:length]
	}
	return list
}
