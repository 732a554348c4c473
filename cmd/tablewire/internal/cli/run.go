// Package cli is the command line of tablewire, with a file for each command.
//
// Start at [Run]. The commands only parse flags and connect other packages: serve.go
// starts an endpoint.Node, and query.go fetches with an endpoint.Client and prints through
// package render. A group of related flags has a type and a file of its own, such as
// tls.go, limits.go and cluster.go. reload.go handles SIGHUP.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
)

const (
	exitFailure   = 1
	exitWrongCall = 2
)

// Run runs the command that args name, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "tablewire",
		Short:         "Serve large query results in pages, and read them back",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a command: demo, serve, query, inspect or encode")
		},
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.AddCommand(demoCommand(), serveCommand(), queryCommand(), inspectCommand(), encodeCommand())
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		cmd, rest, _ := root.Find(topic)
		return cobra.NoArgs(cmd, rest)
	}
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status, message := exitFailure, err.Error()
	if _, ok := errors.AsType[failure](err); !ok {
		status, message = exitWrongCall, fmt.Sprintf("%s (see %s --help)", message, cmd.CommandPath())
	}
	_, _ = fmt.Fprintln(stderr, "tablewire:", render.Escape(message))
	return status
}

// version is what the go command recorded: a release, a commit's pseudo-version, or "(devel)".
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

// A failure is an error in doing the work. Any other error, cobra's own included, is
// reported as a mistake in the command line.
type failure struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// arguments accepts exactly one argument for each name.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names, " and "))
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
