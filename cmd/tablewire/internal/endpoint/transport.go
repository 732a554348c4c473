// Package endpoint gives the library's servers and clients one shape, so that the commands
// need not know which transport they use.
//
// [Transports] lists them, each with a way to make its server and its client; add a new
// one there. [Start] runs a [Node], which is one scheduler behind a server for each
// address. A [Client] queries a [URL], or fails over among several.
package endpoint

import (
	"context"
	"net"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
	"github.com/tablewire/tablewire/transport/pinot"
)

// A Transport is one way to reach a scheduler.
type Transport struct {
	// Name is its flag of the serve command.
	Name string
	// Title is its name in a sentence.
	Title string
	// Scheme begins its URLs.
	Scheme string
	path   string // ends its URLs

	newServer func(sched.Scheduler, Config) (server, error)
	newClient func(r *remote, with Credentials, alone bool) error // nil if the command cannot query it
}

type server interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Close() error
}

const unixScheme = "unix"

// Transports returns every transport.
func Transports() []Transport {
	return []Transport{
		{"tcp", "TCP", "tcp", "", newTCPServer, newTCPClient},
		{"gnet", "TCP with gnet", "tcp", "", newGnetServer, newTCPClient},
		{"unix", "the TCP protocol on a Unix socket", unixScheme, "", newTCPServer, newTCPClient},
		{"grpc", "gRPC", "grpc", "", newGRPCServer, newGRPCClient},
		{"pinot", "TCP for Pinot's brokers", "pinot", "", newPinotServer, nil},
		{"flight", "Arrow Flight and Flight SQL", "flight", "", newFlightServer, nil},
		{"query-http", "queries over HTTP, at /query,", "http", queryPath, newHTTPServer, nil},
	}
}

// Network is as for [net.Listen].
func (t Transport) Network() string {
	if t.Scheme == unixScheme {
		return "unix"
	}
	return "tcp"
}

func (c Config) limits() transport.Limits {
	return transport.Limits{WriteTimeout: c.WriteTimeout, RequestBudget: c.RequestBudget}
}

func newTCPServer(scheduler sched.Scheduler, c Config) (server, error) {
	return &transport.Server{Scheduler: scheduler, Intake: c.Intake, Limits: c.limits(), TLS: c.TLS, Logger: c.Logger}, nil
}

func newPinotServer(scheduler sched.Scheduler, c Config) (server, error) {
	return &transport.Server{Scheduler: scheduler, Codec: pinot.Codec(), Intake: c.Intake, Limits: c.limits(), TLS: c.TLS, Logger: c.Logger}, nil
}

func newGnetServer(scheduler sched.Scheduler, c Config) (server, error) {
	return &gnetserver.Server{Scheduler: scheduler, Intake: c.Intake, Limits: c.limits(), TLS: c.TLS, Logger: c.Logger}, nil
}

func newTCPClient(r *remote, with Credentials, alone bool) error {
	network := r.url.Transport.Network()
	if alone { // it needs no pings, which a server's own codec may not know
		r.Node = &transport.Client{Network: network, Address: r.url.Address, TLS: with.TLS, Token: with.Token, MaxTableBytes: maxTableBytes}
		return nil
	}
	nodes, err := transport.Nodes([]string{r.url.Address}, transport.NodeConfig{Network: network, TLS: with.TLS, Token: with.Token, MaxTableBytes: maxTableBytes})
	if err == nil {
		r.Node = nodes[0]
	}
	return err
}
