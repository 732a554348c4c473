//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
	"github.com/tablewire/tablewire/transport/pinot"
)

const hundredPages = 100 * databuffer.PageSize

var quiet = slog.New(slog.DiscardHandler)

// An engine acts on the name of the table that it is asked for.
type engine struct {
	large    *sample
	requests chan *sched.Request // those for "echo"
	baton    chan struct{}
}

func (e *engine) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	name := req.Query
	if query, ok := req.Body.(*pinot.Query); ok {
		name = query.Table
	}
	switch name {
	case "large":
		return e.large.write(res.Rows(e.large.schema))
	case "nothing":
		res.Rows(e.large.schema)
	case "echo":
		e.requests <- req
	case "halfway":
		res.AddError(errors.New("a segment is missing"))
		return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeInt}}).AppendColumns(datatable.Values([]int32{1}))
	case "slow":
		<-ctx.Done()
		return ctx.Err()
	case "waiter":
		select {
		case <-e.baton:
		case <-ctx.Done():
			return ctx.Err()
		}
		res.SetMetadata("table", name)
	case "waker":
		close(e.baton)
		res.SetMetadata("table", name)
	case "panics":
		panic("secret")
	default:
		return errors.New("no such table")
	}
	return nil
}

var intake = sched.Intake{Check: func(_ context.Context, _ sched.Peer, req *sched.Request) error {
	if req.Group == "forbidden" {
		return errors.New("not yours")
	}
	return nil
}}

// newGate has pools whose one place is taken until the test ends.
func newGate(t *testing.T) *gate.Gate {
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 8, Pools: map[string]gate.Pool{
		"crowded": {MaxRunning: new(1), MaxQueued: new(0)},
		"stuck":   {MaxRunning: new(1), QueueTimeout: new(10 * time.Millisecond)},
		"tiny":    {MaxRequestMemory: 16 * databuffer.PageSize},
	}}})
	require.NoError(t, err)
	for _, pool := range []string{"crowded", "stuck"} {
		ticket, err := g.Acquire(t.Context(), gate.Request{Pool: pool})
		require.NoError(t, err)
		t.Cleanup(func() { ticket.Release() })
	}
	return g
}

// listen serves s on the named kind of server, and returns the port.
func listen(t *testing.T, kind string, s sched.Scheduler) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serve func(net.Listener) error
	switch kind {
	case "tcp":
		server := &transport.Server{Scheduler: s, Codec: pinot.Codec(), Intake: intake, Logger: quiet}
		serve = server.Serve
		t.Cleanup(func() { assert.NoError(t, server.Close()) })
	case "gnet":
		server := &gnetserver.Server{Scheduler: s, Codec: pinot.Codec(), Intake: intake, Logger: quiet}
		serve = server.Serve
		t.Cleanup(func() { assert.NoError(t, server.Close()) })
	default:
		server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption())...)
		service := &grpcstream.Service{Scheduler: s, DecodePayload: pinot.DecodePayload, Intake: intake, Logger: quiet}
		require.NoError(t, service.Register(server))
		serve = server.Serve
		t.Cleanup(server.Stop)
	}
	go func() { _ = serve(listener) }()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestPinotsClientsQueryOurServers(t *testing.T) {
	j := startJava(t)
	large := newSample(rand.New(rand.NewPCG(1, 1)), kinds, 10_000)
	for name, base := range map[string]order{
		"tcp": {Verb: "route"}, "gnet": {Verb: "route"}, "grpc": {Verb: "submit"}, "grpc stream": {Verb: "submit", Stream: true},
	} {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			e := &engine{large: large, requests: make(chan *sched.Request, 1), baton: make(chan struct{})}
			s, err := sched.New(e, sched.Config{Gate: newGate(t), Logger: quiet})
			require.NoError(t, err)
			base.Port = listen(t, name, s)
			p := peer{j, base}

			t.Run("rows", func(t *testing.T) { p.checkRows(t, large) })
			t.Run("request", func(t *testing.T) { p.checkRequest(t, e.requests) })
			t.Run("refusals", p.checkRefusals)
			if base.Verb == "route" {
				t.Run("pipelined", func(t *testing.T) {
					tables := p.ask(t, "SELECT * FROM waiter", "SELECT * FROM waker")
					assert.Equal(t, "waiter", tables[0].Metadata["table"])
					assert.Equal(t, "waker", tables[1].Metadata["table"])
				})
			} else {
				t.Run("as text", func(t *testing.T) {
					p := p
					p.base.AsText = true
					requireRows(t, large.want, p.ask(t, "large")...)
				})
			}
			s.Gate().Close()
			p.checkRefusal(t, "SELECT * FROM large", datatable.CodeShuttingDown, "closed")
		})
	}
}

// A peer is one of Pinot's clients, pointed at one of our servers.
type peer struct {
	java *java
	base order
}

func (p peer) ask(t *testing.T, sql ...string) []javaTable {
	p.base.SQL = sql
	return p.java.do(t, p.base).Tables
}

func (p peer) checkRows(t *testing.T, large *sample) {
	tables := p.ask(t, "SELECT * FROM large")
	requireRows(t, large.want, tables...)
	var types []string
	for _, table := range tables {
		assert.Empty(t, table.Exceptions)
		types = append(types, table.ResponseType)
	}
	assert.Equal(t, large.heading(), tables[0].Columns)
	if p.base.Stream {
		assert.Regexp(t, "^(data ){2,}metadata$", strings.Join(types, " "))
		assert.Nil(t, tables[len(tables)-1].Columns)
	} else if p.base.Verb == "submit" {
		assert.Equal(t, []string{"nonStreaming"}, types)
	}

	tables = p.ask(t, "SELECT * FROM nothing")
	assert.Equal(t, large.heading(), tables[0].Columns)
	requireRows(t, nil, tables...)

	tables = p.ask(t, "SELECT * FROM halfway")
	requireRows(t, [][]*string{{new("1")}}, tables...)
	assert.Equal(t, map[datatable.Code]string{datatable.CodeExecution: "failed: a segment is missing"}, tables[len(tables)-1].Exceptions)
}

func (p peer) checkRequest(t *testing.T, requests <-chan *sched.Request) {
	p.ask(t, `SET priority='high'; SET enableNullHandling=true;
		SELECT "größe", sum(n) AS total FROM echo WHERE k IN ('x', 3000000000, 1.5) AND m IS NOT NULL
		GROUP BY "größe" HAVING sum(n) > 5 ORDER BY "größe" DESC LIMIT 3 OFFSET 4`)
	require.Len(t, requests, 1)
	req := <-requests
	assert.Equal(t, sched.High, req.Priority)
	assert.Equal(t, "echo", req.Group)
	assert.Equal(t, 15*time.Second, req.Timeout)
	assert.Equal(t, "true", req.Options["enableNullHandling"])

	call := func(name string, operands ...pinot.Expression) pinot.Expression {
		return pinot.Function{Name: name, Operands: operands}
	}
	size, sum := pinot.Identifier("größe"), call("sum", pinot.Identifier("n"))
	q := req.Body.(*pinot.Query)
	assert.Equal(t, []pinot.Expression{size, call("as", sum, pinot.Identifier("total"))}, q.Select)
	assert.Equal(t, call("AND",
		call("IN", pinot.Identifier("k"), pinot.Literal[string]{Value: "x"}, pinot.Literal[int64]{Value: 3e9}, pinot.Literal[float64]{Value: 1.5}),
		call("IS_NOT_NULL", pinot.Identifier("m")),
	), q.Filter)
	assert.Equal(t, []pinot.Expression{size}, q.GroupBy)
	assert.Equal(t, call("GREATER_THAN", sum, pinot.Literal[int32]{Value: 5}), q.Having)
	assert.Equal(t, []pinot.Expression{call("desc", size)}, q.OrderBy)
	assert.Equal(t, []int{3, 4}, []int{q.Limit, q.Offset})
	assert.Equal(t, "interop", q.BrokerID)
	assert.Equal(t, []string{"segment_0"}, q.Segments)
}

func (p peer) checkRefusals(t *testing.T) {
	for _, c := range []struct {
		option, table string
		code          datatable.Code
		reason        string
	}{
		{"", "forbidden", datatable.CodeAccessDenied, "denied"},
		{"", "missing", datatable.CodeExecution, "failed"},
		{"", "panics", datatable.CodeInternal, "internal"},
		{"pool='crowded'", "large", datatable.CodeOutOfCapacity, "overloaded"},
		{"pool='stuck'", "large", datatable.CodeQueueTimeout, "queue_timeout"},
		{"pool='tiny'", "large", datatable.CodeResourceLimit, "(resource_limit|rejected)"},
		{"pool='unheard of'", "large", datatable.CodeResourceLimit, "rejected"},
		{"timeoutMs=200", "slow", datatable.CodeTimeout, "deadline"},
		{"priority='urgent'", "large", datatable.CodeValidation, "bad_request"},
		// This also shows that the table is as large as the test means it to be.
		{fmt.Sprint("maxServerResponseSizeBytes=", hundredPages), "large", datatable.CodeCancelled, "too_large"},
	} {
		sql := "SELECT * FROM " + c.table
		if c.option != "" {
			sql = "SET " + c.option + "; " + sql
		}
		p.checkRefusal(t, sql, c.code, c.reason)
	}
}

func (p peer) checkRefusal(t *testing.T, sql string, code datatable.Code, reason string) {
	tables := p.ask(t, sql)
	last := tables[len(tables)-1]
	assert.Nil(t, last.Columns, sql)
	assert.Len(t, last.Exceptions, 1, sql)
	assert.Regexp(t, "^"+reason+": ", last.Exceptions[code], "%s gave %v", sql, last.Exceptions)
}
