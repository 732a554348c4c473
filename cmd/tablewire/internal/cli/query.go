package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/sched"
)

func queryCommand() *cobra.Command {
	var (
		req       sched.Request
		whole     bool
		secure    tlsFlags
		tokenFile string
		files     queryIO
	)
	cmd := &cobra.Command{
		Use:   "query URL... TEXT",
		Short: "Send a query to tcp://HOST:PORT, grpc://HOST:PORT or unix://PATH, and show its result",
		Example: "  tablewire query tcp://127.0.0.1:8098 'SELECT * FROM orders'\n" +
			"  tablewire query grpc://127.0.0.1:8090 'mixed 1000000' --format summary\n" +
			"  tablewire query tcp://127.0.0.1:8098 --file report.sql --output report.csv",
		Args: files.checkArguments,
	}
	files.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&whole, "no-stream", false, "ask for the result as one table")
	flags.Var((*priority)(&req.Priority), "priority", "high, normal or low (default the server's)")
	flags.Lookup("priority").DefValue = ""
	flags.StringVar(&req.Pool, "pool", "", "the `NAME` of the pool that admits the request")
	flags.StringVar(&req.Group, "group", "", "the `NAME` of the request's group, such as a tenant")
	flags.Var((*duration)(&req.Timeout), "timeout", "give up after this long (default never)")
	flags.Var((*size)(&req.MaxResponseBytes), "max-response-size", "fail if the result is larger, such as 64MiB (default no limit)")
	flags.Var((*size)(&req.MemoryEstimate), "memory-estimate", "have the server reserve this much, such as 64MiB, before the request runs")
	flags.Func("option", "send `KEY=VALUE` with the request; may be repeated", func(text string) error { return addOption(&req, text) })
	flags.StringVar(&tokenFile, "token-file", "", "send the token in this `FILE` (default $"+tokenVariable+")")
	paramFlag(flags, &req.Params)
	pinot := pinotQueryFlagsOf(flags, &req)
	secure.registerForClient(flags)
	cmd.SetFlagErrorFunc(explainComment)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		addresses, text, err := files.splitArguments(cmd, args)
		if err != nil {
			return err
		}
		urls, err := parseURLs(addresses)
		if err != nil {
			return err
		}
		if err := cmp.Or(secure.validate(), pinot.validate(urls)); err != nil {
			return err
		}
		req.Query, req.SendPriority = text, flags.Changed("priority")
		if !utf8.ValidString(req.Query) || !utf8.ValidString(req.Pool) || !utf8.ValidString(req.Group) {
			return errors.New("TEXT, --pool and --group must be UTF-8")
		}
		token, err := readToken(tokenFile)
		if err != nil {
			return failed(err)
		}
		config, err := secure.config(cmd.ErrOrStderr())
		if err != nil {
			return failed(err)
		}
		return failed(files.deliver(cmd, func(ctx context.Context, out render.Writer) error {
			return query(ctx, urls, pinot.addTo(endpoint.Credentials{TLS: config, Token: token}), &req, whole, out)
		}))
	}
	return cmd
}

// explainComment recognizes SQL that was taken for a flag, because it begins with a comment.
func explainComment(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.ContainsFunc(unknown.GetSpecifiedName(), unicode.IsSpace) {
		return errors.New("TEXT begins with a dash: put -- before it, after any flags")
	}
	return err
}

// timeoutGrace lets the server's own answer to a timeout, which says more, come first.
const timeoutGrace = time.Second

func query(ctx context.Context, urls []endpoint.URL, credentials endpoint.Credentials, req *sched.Request, whole bool, out render.Writer) error {
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, time.Now().Add(req.Timeout).Add(timeoutGrace))
		defer cancel()
	}
	client, err := endpoint.NewClientOf(urls, credentials)
	if err != nil {
		return err
	}
	defer client.Close()

	if err := client.Fetch(ctx, req, whole, out.Write); err != nil {
		return err
	}
	return out.Close()
}
