package cli

import (
	"cmp"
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
	"github.com/tablewire/tablewire/internal/origin"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

var errOneAddress = errors.New("it is given twice, and takes one address")

type serveOptions struct {
	db             string
	dbMemory       size
	tokens         string
	synthetic      bool
	addresses      map[string]string // by transport name
	http           string
	origins, hosts []string
	limits         limitFlags
	writeTimeout   duration
	drainTimeout   duration
	maxPriority    priority
	tls            tlsFlags
	cluster        clusterFlags
	pinot          pinotServeFlags
}

func serveCommand() *cobra.Command {
	options := serveOptions{
		addresses:    map[string]string{},
		writeTimeout: duration(30 * time.Second), drainTimeout: duration(30 * time.Second), maxPriority: priority(sched.High),
	}
	cmd := &cobra.Command{
		Use:   "serve (--db FILE | --synthetic)",
		Short: "Answer queries from a SQLite file, or with generated rows",
		Long: "Answer queries from a SQLite file, or with generated rows.\n\n" +
			"With no listener for queries named, it serves TCP on 127.0.0.1:8098 and gRPC on 127.0.0.1:8090.",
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
	flags.Func("db-memory", "the `SIZE` that SQLite may use for all statements together, beside --memory (default no limit)", func(text string) error {
		err := options.dbMemory.Set(text)
		if err == nil && options.dbMemory < sqlitedb.MinTotalMemory {
			err = fmt.Errorf("want at least %dMiB", sqlitedb.MinTotalMemory>>20)
		}
		return err
	})
	flags.Func("tokens", "admit only requests with a token from this `FILE`, whose lines are TOKEN GROUP PRIORITY; SIGHUP reads it again", into(&options.tokens, fileName))
	flags.BoolVar(&options.synthetic, "synthetic", false, `answer "numeric N", "mixed N", "lineitem N" and "sleep DURATION"`)
	options.limits.register(flags)
	flags.Var(&options.writeTimeout, "write-timeout", "how long a client has to take each block, of about 1 MiB")
	flags.Var(&options.drainTimeout, "drain-timeout", "on SIGTERM or SIGINT, give running requests this long to finish")
	flags.Var(&options.maxPriority, "max-priority", "lower any request above this priority")
	options.tls.registerForServer(flags)
	options.cluster.register(flags)
	options.pinot.register(flags)
	for _, t := range endpoint.Transports() {
		where := " on `HOST:PORT`; port 0 takes a free one"
		if t.Network() == "unix" {
			where = " at `PATH`"
		}
		flags.Func(t.Name, "serve "+t.Title+where, func(address string) error {
			if options.addresses[t.Name] != "" {
				return errOneAddress
			}
			options.addresses[t.Name] = address
			return t.CheckAddress(address)
		})
	}
	flags.Func("http", "serve /metrics, /healthz and /status, which shows query text, on `HOST:PORT`", func(address string) error {
		if options.http != "" {
			return errOneAddress
		}
		options.http = address
		return endpoint.Transport{}.CheckAddress(address)
	})
	flags.Func("allow-origin", "let web pages of this `ORIGIN`, such as https://app.example.com, use --query-http; may be repeated", listInto(&options.origins, origin.Check))
	flags.Func("allow-host", "let --query-http answer to this host `NAME` without TLS, as behind a proxy; may be repeated", listInto(&options.hosts, origin.CheckHost))
	return cmd
}

func (o *serveOptions) validate() error {
	switch {
	case o.synthetic == (o.db != ""):
		return errors.New("serve needs exactly one of --db FILE and --synthetic")
	case o.synthetic && o.addresses["pinot"] != "":
		return errors.New("--pinot needs --db FILE, whose tables it serves")
	case o.synthetic && o.dbMemory != 0:
		return errors.New("--db-memory needs --db FILE")
	case len(o.origins)+len(o.hosts) > 0 && o.addresses["query-http"] == "":
		return errors.New("--allow-origin and --allow-host need --query-http")
	case o.writeTimeout == 0:
		return errors.New("--write-timeout must be more than 0")
	case o.drainTimeout == 0:
		return errors.New("--drain-timeout must be more than 0")
	case o.tls.wanted() && o.addresses["gnet"] != "":
		return errors.New("gnet has no TLS; use --tcp, or end TLS in a proxy")
	case o.tls.authorities != "" && o.tls.certificate == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	}
	return cmp.Or(o.tls.validate(), o.cluster.validate(), o.pinot.validate(o.db))
}

// serve runs until a listener fails, or until ctx has ended and the node has drained.
func (o *serveOptions) serve(ctx context.Context, messages io.Writer) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	// Otherwise the next message would kill a server whose log has lost its reader.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	limits, err := o.limits.load()
	if err != nil {
		return err
	}
	o.limits.warn(messages, limits)
	access, err := o.loadAccess(messages)
	if err != nil {
		return err
	}
	goMemory := currentGoMemory()
	goMemory.fit(limits.Limits.Memory, o.limits.requestMemory)
	defer goMemory.fit(0, 0)

	var handler sched.Handler = synthetic.Handler{}
	var catalog endpoint.Catalog
	if o.db != "" {
		dbLimits := sqlitedb.DefaultLimits()
		dbLimits.TotalMemory = int64(o.dbMemory)
		db, err := sqlitedb.Open(ctx, o.db, dbLimits)
		if err != nil {
			return err
		}
		defer db.Close()
		catalog = sqlitedb.Catalog{DB: db}
		handler, err = o.pinot.handler(ctx, db)
		if err != nil {
			return err
		}
	}
	addresses := o.addresses
	if len(addresses) == 0 {
		addresses = map[string]string{"tcp": "127.0.0.1:8098", "grpc": "127.0.0.1:8090"}
	}
	logger := slog.New(slog.NewTextHandler(messages, nil))
	topic, leave, err := o.cluster.join(access.etcdTLS, logger)
	if err != nil {
		return err
	}
	defer leave()
	node, err := endpoint.Start(ctx, handler, endpoint.Config{
		Addresses:      addresses,
		HTTP:           o.http,
		Catalog:        catalog,
		Origins:        o.origins,
		Hosts:          o.hosts,
		Gate:           gate.Config{Policy: limits.Policy, Limits: limits.Limits, Topic: topic, Node: o.cluster.node},
		Intake:         access.intake,
		AcceptParams:   o.db != "",
		NoEarlyRefusal: !o.limits.earlyRefusal,
		TLS:            access.tls,
		WriteTimeout:   time.Duration(o.writeTimeout),
		RequestBudget:  &transport.RequestBudget{Limit: o.limits.requestLimit(limits.Limits.Memory)},
		Logger:         logger,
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
	jobs := access.reloads
	if o.limits.file != "" || len(jobs) == 0 { // with nothing to reload, it says so
		jobs = append(jobs, reloadJob{"limits", o.limits.file, func() error { return r.reload(messages) }})
	}
	reloading.Go(func() { reloadOn(ctx, hangups, jobs, messages) })
	if err := node.Wait(ctx); err != nil {
		return err
	}
	return drain(context.WithoutCancel(ctx), node, time.Duration(o.drainTimeout))
}

func drain(ctx context.Context, node *endpoint.Node, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if node.Shutdown(ctx) != nil {
		return fmt.Errorf("cut off the requests that were still running %v after the signal", timeout)
	}
	return nil
}

// listInto returns a flag's function that adds each value to list, if check accepts it.
func listInto(list *[]string, check func(string) error) func(string) error {
	return func(text string) error {
		*list = append(*list, text)
		return check(text)
	}
}
