package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

var errFileTooLarge = errors.New("larger than any table can be (2 GiB)")

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Show one serialized table; - is standard input",
		Example: "  tablewire inspect response.bin --format json",
		Args:    arguments("FILE"),
	}
	format := newFormatFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return failed(inspect(cmd, args[0], format))
	}
	return cmd
}

func inspect(cmd *cobra.Command, name string, flags *formatFlags) error {
	out, err := flags.writer(cmd.OutOrStdout())
	if err != nil {
		return err
	}
	buf, err := readInput(cmd, name, readPages)
	if err != nil {
		return err
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		return aboutInput(name, err)
	}
	defer table.Release()

	if partial := sched.ErrorFrom(table.Exceptions()); partial != nil && !flags.format.showsErrors() {
		return aboutInput(name, fmt.Errorf("the table carries an error, which only --format json or table can show: %w", partial))
	}
	if grid, ok := out.(*render.Grid); ok {
		grid.Notes = true
	}
	if err := out.Write(table); err != nil {
		return err
	}
	return out.Close()
}

func readPages(r io.Reader) (*databuffer.Buffer, error) {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > datatable.MaxTableBytes {
			return nil, errFileTooLarge
		}
	}
	var pages databuffer.Writer
	defer pages.Release()
	n, err := pages.ReadFrom(io.LimitReader(r, datatable.MaxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if n > datatable.MaxTableBytes {
		return nil, errFileTooLarge
	}
	return pages.Finish(), nil
}
