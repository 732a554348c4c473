package tablejson

import (
	"cmp"
	"io"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

// A LineWriter writes the tables of one result as NDJSON: an object for each row, on a line
// of its own, and nothing else. Its cells are those of the JSON form, and as safe to show.
//
// A repeated column name gets _2, _3 and so on, so that no value is lost.
type LineWriter struct{ printer celltext.Printer }

// NewLineWriter returns a LineWriter on w.
func NewLineWriter(w io.Writer) *LineWriter { return &LineWriter{printer: celltext.Printer{Out: w}} }

// Write adds table's rows. After an error, every call returns that error.
func (w *LineWriter) Write(table *datatable.Table) error {
	return w.printer.Print(table, w.begin)
}

func (w *LineWriter) begin() *celltext.Format {
	keys := distinctNames(w.printer.Schema)
	for i, name := range keys {
		keys[i] = string(celltext.AppendString(nil, name)) + ":"
	}
	return celltext.JSON("{", "}\n", "", keys)
}

// Close writes nothing, since the format has no end. It returns the first error.
func (w *LineWriter) Close() error {
	err := w.printer.Err
	w.printer.Err = cmp.Or(err, errClosed)
	return err
}

func distinctNames(schema datatable.Schema) []string {
	taken, repeats := make(map[string]bool, len(schema)), make(map[string]int, len(schema))
	for _, c := range schema {
		taken[c.Name] = true
	}
	names := make([]string, len(schema))
	for i, c := range schema {
		names[i] = c.Name
		repeats[c.Name]++
		for repeats[c.Name] > 1 {
			names[i] = c.Name + "_" + strconv.Itoa(repeats[c.Name])
			if !taken[names[i]] {
				break
			}
			repeats[c.Name]++
		}
		taken[names[i]] = true
	}
	return names
}
