package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/demo"
)

func demoCommand() *cobra.Command {
	var rows int64
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a large result over each transport, check it, and show priorities at work",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if rows < 1 {
				return errors.New("--rows must be at least 1")
			}
			return failed(demo.Run(cmd.Context(), cmd.OutOrStdout(), rows))
		},
	}
	cmd.Flags().Int64Var(&rows, "rows", 5_000_000, "put `N` rows, of 40 bytes each, in the result")
	return cmd
}
