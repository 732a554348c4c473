package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/synthetic"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

type serveOptions struct {
	db           string
	synthetic    bool
	addresses    map[string]string // by transport name
	limits       limitFlags
	writeTimeout duration
}

func serveCommand() *cobra.Command {
	options := serveOptions{addresses: map[string]string{}, writeTimeout: duration(30 * time.Second)}
	cmd := &cobra.Command{
		Use:   "serve (--db FILE | --synthetic)",
		Short: "Answer queries from a SQLite file, or with generated rows",
		Long: "Answer queries from a SQLite file, or with generated rows.\n\n" +
			"With no listener named, it serves TCP on 127.0.0.1:8098 and gRPC on 127.0.0.1:8090.",
		Example: "  tablewire serve --db shop.db\n  tablewire serve --synthetic --tcp 127.0.0.1:0 --permits 2",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.validate(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			return failed(options.serve(ctx, cmd.ErrOrStderr()))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.db, "db", "", "answer SQL from this SQLite `FILE`, read-only")
	flags.BoolVar(&options.synthetic, "synthetic", false, `answer "numeric N", "mixed N" and "sleep DURATION"`)
	options.limits.register(flags)
	flags.Var(&options.writeTimeout, "write-timeout", "cut off a client that takes no data for this long")
	for _, t := range endpoint.Transports() {
		flags.Func(t.Name, "serve "+t.Title+" on `HOST:PORT`; port 0 takes a free one", func(address string) error {
			options.addresses[t.Name] = address
			return endpoint.CheckAddress(address)
		})
	}
	return cmd
}

func (o *serveOptions) validate() error {
	switch {
	case o.synthetic == (o.db != ""):
		return errors.New("serve needs exactly one of --db FILE and --synthetic")
	case o.writeTimeout == 0:
		return errors.New("--write-timeout must be more than 0")
	}
	return nil
}

// serve runs until ctx ends or a listener fails.
func (o *serveOptions) serve(ctx context.Context, messages io.Writer) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	limits, err := o.limits.load()
	if err != nil {
		return err
	}
	goMemory := currentGoMemory()
	goMemory.fit(limits.Limits.Memory)
	defer goMemory.fit(0)

	var handler sched.Handler = synthetic.Handler{}
	if o.db != "" {
		db, err := sqlitedb.Open(ctx, o.db, sqlitedb.DefaultLimits())
		if err != nil {
			return err
		}
		defer db.Close()
		handler = db
	}
	addresses := o.addresses
	if len(addresses) == 0 {
		addresses = map[string]string{"tcp": "127.0.0.1:8098", "grpc": "127.0.0.1:8090"}
	}
	node, err := endpoint.Start(ctx, handler, endpoint.Config{
		Addresses:    addresses,
		Gate:         gate.Config{Policy: limits.Policy, Limits: limits.Limits},
		WriteTimeout: time.Duration(o.writeTimeout),
		Logger:       slog.New(slog.NewTextHandler(messages, nil)),
	})
	if err != nil {
		return err
	}
	defer node.Close()
	for _, url := range node.URLs() {
		_, _ = fmt.Fprintln(messages, "listening on", url)
	}

	var reloading sync.WaitGroup
	defer reloading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := reloader{flags: o.limits, policy: limits.Policy, gate: node.Gate(), goMemory: goMemory}
	reloading.Go(func() { r.run(ctx, hangups, messages) })
	return node.Wait(ctx)
}
