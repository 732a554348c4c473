package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/datatable/tablejson"
)

func encodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "encode FILE",
		Short:   "Turn a table's JSON form into its canonical bytes; - is standard input",
		Example: "  tablewire encode table.json > table.bin",
		Args:    arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The bytes hold the table's text as it is, escape codes and all.
			if isTerminal(cmd.OutOrStdout()) {
				return errors.New("the output is binary: redirect it to a file or a pipe")
			}
			return failed(encode(cmd, args[0]))
		},
	}
}

func encode(cmd *cobra.Command, name string) error {
	table, err := readInput(cmd, name, tablejson.Parse)
	if err != nil {
		return err
	}
	defer table.Release()
	_, err = table.WriteTo(cmd.OutOrStdout())
	return err
}
