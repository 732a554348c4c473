package render

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/celltext"
)

const (
	// sampleRows is how many of the first table's rows set the columns' widths.
	sampleRows = 1000
	// maxWidth keeps one long cell from padding every other. It is shown whole, out of line.
	maxWidth = 80
)

// A Grid is a [Writer] of aligned columns. It prints each table as it comes.
type Grid struct {
	// Notes adds the result's metadata and exceptions after its rows.
	Notes bool

	out    *bufio.Writer
	schema datatable.Schema // in the heading
	seen   datatable.Schema // of all tables together
	widths []int            // nil until a table with a schema comes
	rows   int64
	notes  []string
}

// NewGrid returns a Grid on w.
func NewGrid(w io.Writer) *Grid { return &Grid{out: bufio.NewWriterSize(w, 64<<10)} }

// Write implements [Writer].
func (g *Grid) Write(table *datatable.Table) error {
	if g.Notes {
		g.notes = describeNotes(table.Notes())
	}
	if !table.HasSchema() {
		return nil
	}
	if g.widths == nil {
		g.schema, g.seen = table.Schema(), table.Schema()
	}
	var err error
	g.seen, err = g.seen.Combine(table.Schema())
	if err != nil {
		return fmt.Errorf("the columns changed in the middle of the result: %w", err)
	}
	cells, err := cellsOf(table, g.schema)
	if err != nil {
		return err
	}
	if g.widths == nil {
		g.begin(table, cells)
	}
	for row := 0; row < table.Rows() && len(cells) > 0; row++ {
		if err := g.line(func(column int) string { return cells[column](row) }); err != nil {
			return err
		}
	}
	g.rows += int64(table.Rows())
	return g.out.Flush()
}

// begin measures the columns and prints the heading. An error stays in g.out.
func (g *Grid) begin(table *datatable.Table, cells []func(int) string) {
	name := func(column int) string { return Escape(g.schema[column].Name) }
	typeName := func(column int) string { return g.schema[column].TypeName() }
	g.widths = make([]int, len(cells))
	for column, cell := range cells {
		g.widths[column] = max(widthOf(name(column)), widthOf(typeName(column)))
		for row := range min(table.Rows(), sampleRows) {
			g.widths[column] = max(g.widths[column], widthOf(cell(row)))
		}
	}
	if len(cells) > 0 {
		_ = g.line(name)
		_ = g.line(typeName)
		_ = g.line(func(column int) string { return strings.Repeat("-", g.widths[column]) })
	}
}

func (g *Grid) line(text func(column int) string) error {
	for column, width := range g.widths {
		cell := text(column)
		_, _ = g.out.WriteString(cell) // the error comes again below
		if column < len(g.widths)-1 {
			for range max(width-widthOf(cell), 0) + 2 {
				_ = g.out.WriteByte(' ')
			}
		}
	}
	return g.out.WriteByte('\n')
}

// Close implements [Writer].
func (g *Grid) Close() error {
	footer := fmt.Sprintf("(%d rows)", g.rows)
	if g.widths == nil {
		footer = "(no schema)"
	} else if g.rows == 1 {
		footer = "(1 row)"
	}
	for _, line := range append([]string{footer}, g.notes...) {
		_, _ = fmt.Fprintln(g.out, Escape(line))
	}
	return g.out.Flush()
}

// widthOf returns how many terminal cells text takes, up to maxWidth.
func widthOf(text string) (width int) {
	ascii := 0
	for ascii < min(len(text), maxWidth) && text[ascii] < 0x80 {
		ascii++
	}
	if ascii == min(len(text), maxWidth) {
		return ascii
	}
	for state := -1; text != "" && width < maxWidth; {
		var cells int
		_, text, cells, state = uniseg.FirstGraphemeClusterInString(text, state)
		width += cells
	}
	return min(width, maxWidth)
}

// cellsOf returns, for each column, a function that gives the safe text of a row's cell.
func cellsOf(table *datatable.Table, schema datatable.Schema) ([]func(row int) string, error) {
	columns, err := celltext.OpenAll(table, schema, celltext.Stored)
	cells := make([]func(int) string, len(columns))
	var text []byte
	for i, column := range columns {
		cells[i] = func(row int) string {
			var null bool
			text, null = column.Append(text[:0], row)
			if null {
				return "NULL"
			}
			return Escape(string(text))
		}
	}
	return cells, err
}

func describeNotes(notes datatable.Notes) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(notes.Metadata)) {
		lines = append(lines, key+": "+notes.Metadata[key])
	}
	for _, e := range notes.Exceptions {
		lines = append(lines, fmt.Sprintf("exception %d: %s", e.Code, e.Message))
	}
	return lines
}
