package cli_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // gnet starts goroutines when it is imported
}

type outcome struct {
	t              *testing.T
	args           []string
	status         int
	stdout, stderr string
}

func run(t *testing.T, args ...string) outcome { return runWith(t, "", args...) }

func runWith(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{t, args, status, stdout.String(), stderr.String()}
}

// succeeds returns the output of a command that must have had nothing else to say.
func (o outcome) succeeds() string {
	o.t.Helper()
	require.Empty(o.t, o.stderr, o.args)
	require.Zero(o.t, o.status, o.args)
	return o.stdout
}

// fails checks for the status, and for one harmless line that holds message.
func (o outcome) fails(status int, message string) {
	o.t.Helper()
	assert.Equal(o.t, status, o.status, o.args)
	assert.Regexp(o.t, `^tablewire: \PC+\n$`, o.stderr, o.args)
	assert.Contains(o.t, o.stderr, message, o.args)
}

// serve runs the serve command until the test ends, and returns a URL for each transport.
func serve(t *testing.T, args ...string) []string {
	messages, stderr := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- cli.Run(ctx, append([]string{"serve", "--tcp", "127.0.0.1:0", "--grpc", "127.0.0.1:0"}, args...), nil, io.Discard, stderr)
	}()
	t.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, messages)
		assert.Zero(t, <-status)
	})
	var urls []string
	for lines := bufio.NewScanner(messages); len(urls) < 2 && lines.Scan(); {
		url, ok := strings.CutPrefix(lines.Text(), "listening on ")
		require.True(t, ok, lines.Text())
		urls = append(urls, url)
	}
	require.Len(t, urls, 2)
	go func() { _, _ = io.Copy(io.Discard, messages) }()
	return urls
}

func TestWrongCalls(t *testing.T) {
	for call, message := range map[string]string{
		"":                                    "name a command",
		"serv":                                `unknown command "serv"`,
		"help serv":                           `unknown command "serv"`,
		"demo now":                            `unexpected argument "now"`,
		"demo --rows 0":                       "at least 1",
		"serve":                               "exactly one of --db FILE and --synthetic",
		"serve --db x --synthetic":            "exactly one of",
		"serve --db x --tcp 8098":             "want HOST:PORT",
		"serve --db x --grpc 127.0.0.1:65536": "want HOST:PORT",
		"serve --db x --permits 0":            "from 1 to",
		"serve --db x --memory 0":             "at least 1MiB",
		"serve --db x --memory 256":           "at least 1MiB",
		"serve --db x --policy fifo":          "use one of fcfs",
		"serve --db x --config=":              "want a file",
		"serve --db x --write-timeout 5":      "want a duration",
		"serve --db x --gnet :0 --tls-cert c --tls-key k": "gnet has no TLS",
		"serve --db x --tls-client-ca ca":                 "needs --tls-cert",
		"serve --db x --tls-cert= --tls-key=":             "want a file",
		"serve --db x --tls-client-ca=":                   "want a file",
		"query tcp://127.0.0.1:0 x --tls-ca=":             "want a file",
		"serve --db x --tcp :1 --tcp :2":                  "given twice",
		"serve --db x --http :1 --http :2":                "given twice",
		"query grpc://127.0.0.1:0 caf\xe9":                "must be UTF-8",
		"serve --db x --tls-cert c":                       "go together",
		"query tcp://127.0.0.1:0 x --tls-key k":           "go together",
		"query pinot://127.0.0.1:0 x":                     "tcp://HOST:PORT",
		"query x":                                         "needs URL and TEXT",
		"query 127.0.0.1:0 x":                             "tcp://HOST:PORT",
		"query http://127.0.0.1:0 x":                      "tcp://HOST:PORT",
		"query tcp://127.0.0.1 x":                         "tcp://HOST:PORT",
		"query x y --priority urgent":                     "urgent",
		"query x y --timeout -1s":                         "want a duration",
		"query x y --max-response-size plenty":            "want a size",
		"inspect x --format xml":                          "want table, json, ndjson, csv, arrow or summary",
		"encode --\x1b[2J":                                `unknown flag: --\x1b[2J`,
	} {
		got := run(t, strings.Fields(call)...)
		got.fails(2, message)
		assert.Empty(t, got.stdout, call)
	}
	assert.Contains(t, run(t, "--help").succeeds(), "inspect")
	assert.Contains(t, run(t, "help").succeeds(), "inspect")
	assert.Contains(t, run(t, "help", "query").succeeds(), "--no-stream")
	run(t, "query", "tcp://127.0.0.1:0", "-- orders\nSELECT 1 WHERE 1=1").fails(2, "put -- before it")
}

func TestVersion(t *testing.T) {
	assert.Regexp(t, `^tablewire version (v\d\S+|\(devel\))\n$`, run(t, "--version").succeeds())
}

func TestDemo(t *testing.T) {
	databuffertest.CheckLeaks(t)
	out := run(t, "demo", "--rows", "60000").succeeds()
	assert.Equal(t, 6, strings.Count(out, "all correct"), out)
	assert.Contains(t, out, "at high priority")
	assert.Regexp(t, `without time slices .* ms at the median.*\n +with time slices .* ms at the median`, out)
}
