package cli

import (
	"encoding/binary"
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
		return aboutInput(name, explainOtherFormat(buf, err))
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

// explainOtherFormat recognizes a saved result that is not one table, and otherwise returns err.
func explainOtherFormat(buf *databuffer.Buffer, err error) error {
	const tableVersion, arrowMarker = 4, 0xFFFFFFFF
	var start [8]byte
	_, _ = buf.ReadAt(start[:], 0) // a shorter input leaves zeros
	switch first, second := binary.BigEndian.Uint32(start[:]), binary.BigEndian.Uint32(start[4:]); {
	case first == arrowMarker:
		return errors.New("it looks like an Arrow stream, and inspect reads only a serialized table")
	case start[0] == '{':
		return errors.New("it looks like JSON, and inspect reads only a serialized table, which encode makes from the JSON form")
	case second == tableVersion && first > tableVersion:
		return errors.New("it looks like frames, as from format=datatable, and inspect reads only one table with no length before it")
	}
	return err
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
