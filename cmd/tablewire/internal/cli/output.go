package cli

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/datatable/tablecsv"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// A format is the value of --format.
type format string

const formatNames = "table, json, ndjson, csv, arrow or summary"

func (f *format) Type() string   { return "FORMAT" }
func (f *format) String() string { return string(*f) }

func (f *format) Set(text string) error {
	*f = format(strings.ToLower(text))
	if !slices.Contains([]format{"table", "json", "ndjson", "csv", "arrow", "summary"}, *f) {
		return errors.New("want " + formatNames)
	}
	return nil
}

// showsErrors reports whether the format has a place for a table's exceptions, or is only for a person to read.
func (f *format) showsErrors() bool { return *f == "table" || *f == "json" || *f == "summary" }

// formatFlags say how to show a result.
type formatFlags struct {
	format format
	exact  bool
}

func newFormatFlags(cmd *cobra.Command) *formatFlags {
	f := &formatFlags{format: "table"}
	cmd.Flags().Var(&f.format, "format", formatNames)
	cmd.Flags().BoolVar(&f.exact, "exact", false, "in CSV, put no apostrophe before text that a spreadsheet would run as a formula")
	return f
}

func (f *formatFlags) writer(w io.Writer) (render.Writer, error) {
	switch f.format {
	case "json":
		return tablejson.NewWriter(w), nil
	case "ndjson":
		return tablejson.NewLineWriter(w), nil
	case "csv":
		if isTerminal(w) {
			w = render.EscapeLines(w)
		}
		csv := tablecsv.NewWriter(w)
		csv.Exact = f.exact
		return csv, nil
	case "arrow":
		if isTerminal(w) {
			return nil, errors.New("an Arrow stream is binary: send it to a file or a pipe")
		}
		return newArrowStream(w), nil
	case "summary":
		return render.NewSummary(w), nil
	default:
		return render.NewGrid(w), nil
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
