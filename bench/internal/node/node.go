// Package node is a server with computing handlers, in a process of its own.
// A load generator in the server's process would share its Go scheduler, and
// hide or add the very delays that are to be measured.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"

	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A Transport is how a node is reached.
type Transport string

// The transports.
const (
	TCP    Transport = "tcp"
	GRPC   Transport = "grpc"
	Flight Transport = "flight"
	HTTP   Transport = "http"

	// Stock is plain gRPC, StockFlight is arrow-go's server, and StockHTTP is plain net/http.
	Stock       Transport = "stock"
	StockFlight Transport = "stock-flight"
	StockHTTP   Transport = "stock-http"
)

// IsStock reports whether the server has no tablewire in it.
func (t Transport) IsStock() bool { return t == Stock || t == StockFlight || t == StockHTTP }

// Config describes a node.
type Config struct {
	Transport Transport
	// Processors is its GOMAXPROCS. Zero means all.
	Processors int
	// Spinner adds a goroutine that computes for ever, and has nothing to do with requests.
	Spinner bool

	Policy         gate.Policy
	Limits         gate.Limits
	NoEarlyRefusal bool
}

// A Node is a running server.
type Node struct {
	Transport Transport
	Address   string

	*child `json:"-"`
}

// status is a node's answer to any question.
type status struct {
	Address string
	Rows    map[string]int64
}

// Start returns a node, which the caller must stop.
func Start(ctx context.Context, config Config) (*Node, error) {
	c, err := startChild(ctx, role{Serve: &config})
	if err != nil {
		return nil, err
	}
	s, err := ask[status](c, struct{}{})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the node did not start: %w", err), c.Stop())
	}
	return &Node{config.Transport, s.Address, c}, nil
}

// Progress returns how many rows the node has built, by [Job.Name].
func (n *Node) Progress() (map[string]int64, error) {
	s, err := ask[status](n.child, struct{}{})
	return s.Rows, err
}

func serve(config Config) error {
	runtime.GOMAXPROCS(cmp.Or(config.Processors, runtime.GOMAXPROCS(0)))
	w := new(worker)
	serve, err := newServer(config, w)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go serve(listener) //nolint:errcheck // its clients report a failure
	if config.Spinner {
		go spin()
	}
	return answerAll(func(struct{}) (status, error) { return status{listener.Addr().String(), w.progress()}, nil })
}

func newServer(config Config, w *worker) (serve func(net.Listener) error, _ error) {
	switch config.Transport {
	case Stock:
		return newStockServer(w).Serve, nil
	case StockFlight:
		return newStockFlightServer().Serve, nil
	case StockHTTP:
		return NewHTTPServer(http.HandlerFunc(answerStockHTTP)).Serve, nil
	}
	g, err := gate.New(gate.Config{Policy: config.Policy, Limits: config.Limits})
	if err != nil {
		return nil, err
	}
	runner, err := sched.New(w, sched.Config{Gate: g, NoEarlyRefusal: config.NoEarlyRefusal})
	if err != nil {
		return nil, err
	}
	if config.Transport == TCP {
		return (&transport.Server{Scheduler: runner}).Serve, nil
	}
	if config.Transport == HTTP {
		handler, err := httpserver.New(httpserver.Config{Scheduler: runner})
		return NewHTTPServer(handler).Serve, err
	}
	var service Service = &grpcstream.Service{Scheduler: runner}
	if config.Transport == Flight {
		service = &flightserver.Service{Scheduler: runner}
	}
	server, err := NewGRPCServer(service)
	return server.Serve, err
}
