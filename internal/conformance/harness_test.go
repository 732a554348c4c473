package conformance

import (
	"context"
	"crypto/tls"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// patience bounds waits for what must happen. No test passes by running it out.
const patience = 30 * time.Second

var quiet = slog.New(slog.DiscardHandler)

type client interface {
	Query(context.Context, *sched.Request) (*datatable.Table, error)
	Stream(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]
}

// settings are what a test may ask of a server, on any transport.
type settings struct {
	scheduler sched.Scheduler
	intake    sched.Intake
	limits    transport.Limits
	logger    *slog.Logger
	address   string // to listen on again; empty picks a new one
	// serverTLS and clientTLS secure gRPC, and replace the TLS transport's own.
	serverTLS, clientTLS *tls.Config
	// writev turns off gRPC's write buffer.
	writev bool
	// accept, if set, stands in front of the listener.
	accept func(net.Listener) (net.Conn, error)
	// middleware, if set, stands in front of an HTTP handler.
	middleware func(http.Handler) http.Handler
}

// A server is running until the test ends.
type server struct {
	network, address string
	clientTLS        *tls.Config
	// dial returns a client with a connection of its own, and what closes it abruptly.
	dial     func(address string, maxTableBytes int) (client, func())
	shutdown func(context.Context) error
	close    func()
}

func (s *server) connect() client {
	c, _ := s.dial(s.address, 0)
	return c
}

type starter func(*testing.T, settings) *server

var transports = []struct {
	name  string
	start starter
}{
	{"tcp", startTCP},
	{"unix", startUnix},
	{"tls", startTLS},
	{"gnet", startGnet},
	{"grpc", startGRPC},
	{"writev-grpc", startWritevGRPC},
	{"flight", startFlight},
	{"http", startHTTP},
	{"h2", startH2},
}

// framed are the transports that speak the TCP protocol.
var framed = []string{"tcp", "unix", "tls", "gnet"}

// encoding are the transports that put blocks through an encoder.
var encoding = []string{"flight", "http", "h2"}

// overEach runs test over every transport, and checks that no page, goroutine or descriptor is left.
func overEach(t *testing.T, test func(t *testing.T, start starter)) {
	over(t, slices.Concat(framed, []string{"grpc"}, encoding), test)
}

func over(t *testing.T, names []string, test func(t *testing.T, start starter)) {
	for _, tr := range transports {
		if !slices.Contains(names, strings.TrimPrefix(tr.name, "writev-")) {
			continue
		}
		t.Run(tr.name, func(t *testing.T) {
			checkLeaks(t)
			test(t, quietly(tr.start))
		})
	}
}

// together is overEach for tests that mostly wait: it runs the transports at
// once, and checks for leaks when all have ended.
func together(t *testing.T, test func(t *testing.T, start starter)) {
	checkLeaks(t)
	var all sync.WaitGroup
	for _, tr := range transports {
		all.Go(func() { t.Run(tr.name, func(t *testing.T) { test(t, quietly(tr.start)) }) })
	}
	all.Wait()
}

func quietly(start starter) starter {
	return func(t *testing.T, s settings) *server {
		if s.logger == nil {
			s.logger = quiet
		}
		return start(t, s)
	}
}

func checkLeaks(t *testing.T) {
	before := goleak.IgnoreCurrent()
	descriptors := openDescriptors()
	t.Cleanup(func() {
		// gnet's goroutine pool belongs to the process, and keeps idle workers.
		goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/panjf2000/ants/v2.(*goWorker).run.func1"))
		eventually(t, "every descriptor is closed", func() bool { return openDescriptors() <= descriptors })
	})
	databuffertest.CheckLeaks(t)
}

// openDescriptors is zero where the system does not list them.
func openDescriptors() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}

// eventually polls on the test's own goroutine, so that it adds none to those being counted.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

// await returns the next value from ch, and fails the test if none comes.
func await[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		require.FailNow(t, "timed out")
		panic("unreachable")
	}
}
