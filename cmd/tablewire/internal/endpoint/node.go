package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/monitor"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/sched/prommetrics"
	"github.com/tablewire/tablewire/transport"
)

// Config configures a [Node].
type Config struct {
	// Addresses holds an address for each transport to serve, by name.
	Addresses map[string]string
	// HTTP is where to offer metrics, health and status. Empty means nowhere.
	HTTP   string
	Gate   gate.Config
	Intake sched.Intake
	TLS    *tls.Config
	// NoEarlyRefusal and AcceptParams are those of [sched.Config].
	NoEarlyRefusal, AcceptParams bool
	// WriteTimeout is how long a client may take no data. Zero means the servers' default.
	WriteTimeout time.Duration
	// RequestBudget is shared by all the listeners. Nil means one of the default size.
	RequestBudget *transport.RequestBudget
	Logger        *slog.Logger
	// Catalog, if set, is for Flight SQL's clients.
	Catalog Catalog
	// Origins and Hosts are those of httpserver.Config.
	Origins, Hosts []string
}

// A Catalog describes what a handler can answer.
type Catalog interface {
	flightserver.Catalog
	Describe(context.Context, *sched.Request) (flightserver.Description, error)
}

// A Node is one scheduler behind a server for each transport.
type Node struct {
	gate    *gate.Gate
	urls    []URL
	servers []server
	monitor *monitor.Server // nil without Config.HTTP
	serving sync.WaitGroup
	failed  chan error
}

// Start serves handler on every address, or on none if one cannot be had.
func Start(ctx context.Context, handler sched.Handler, config Config) (*Node, error) {
	g, err := gate.New(config.Gate)
	if err != nil {
		return nil, err
	}
	if config.RequestBudget == nil {
		config.RequestBudget = new(transport.RequestBudget)
	}
	n := &Node{gate: g, failed: make(chan error, len(config.Addresses)+1)}
	scheduling := sched.Config{Gate: g, NoEarlyRefusal: config.NoEarlyRefusal, AcceptParams: config.AcceptParams, Logger: config.Logger}
	if config.HTTP != "" {
		metrics := prommetrics.New(g)
		scheduling.Observe, n.monitor = metrics.Observe, monitor.New(g, metrics, config.TLS, config.Logger)
		config.Intake.OnRefusal = metrics.Observe
		n.monitor.Watch(config.RequestBudget)
	}
	scheduler, err := sched.New(handler, scheduling)
	if err != nil {
		g.Close()
		return nil, err
	}
	for _, t := range Transports() {
		if address, ok := config.Addresses[t.Name]; ok {
			if err := n.listen(ctx, URL{t, address}, scheduler, config); err != nil {
				n.Close()
				return nil, fmt.Errorf("cannot listen on %v: %w", URL{t, address}, err)
			}
		}
	}
	if n.monitor != nil {
		url := URL{Transport{Scheme: "http"}, config.HTTP}
		if config.TLS != nil {
			url.Transport.Scheme = "https"
		}
		if err := n.serve(ctx, url, n.monitor.Serve); err != nil {
			n.Close()
			return nil, fmt.Errorf("cannot listen on %v: %w", url, err)
		}
	}
	return n, nil
}

func (n *Node) listen(ctx context.Context, url URL, scheduler sched.Scheduler, config Config) error {
	server, err := url.Transport.newServer(scheduler, config)
	if err != nil {
		return err
	}
	n.servers = append(n.servers, server)
	if url.Transport.Scheme == "http" && config.TLS != nil {
		url.Transport.Scheme = "https"
	}
	return n.serve(ctx, url, server.Serve)
}

func (n *Node) serve(ctx context.Context, url URL, serve func(net.Listener) error) error {
	listener, err := listenOn(ctx, url)
	if err != nil {
		return rootCause(err)
	}
	url.Address = listener.Addr().String()
	n.urls = append(n.urls, url)
	n.serving.Go(func() { n.failed <- fmt.Errorf("stopped serving %v: %w", url, serve(listener)) })
	return nil
}

// URLs returns where the node listens, with the ports that it was given.
func (n *Node) URLs() []URL { return n.urls }

// Gate returns the gate that all the servers share.
func (n *Node) Gate() *gate.Gate { return n.gate }

// Wait returns nil when ctx ends, or an error if a server stops first.
func (n *Node) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-n.failed:
		return err
	}
}

// Shutdown turns new and waiting requests away, and returns once the others
// have been sent in full, or with ctx's error. HTTP stays up to report on the
// drain. Close must follow.
func (n *Node) Shutdown(ctx context.Context) error {
	n.gate.Close()
	var draining errgroup.Group
	for _, s := range n.servers {
		draining.Go(func() error { return s.Shutdown(ctx) })
	}
	if err := draining.Wait(); err != nil {
		return err
	}
	return n.gate.Wait(ctx)
}

// Close closes the gate and stops the servers, and with them any request in progress.
func (n *Node) Close() {
	n.gate.Close() // first, or a request that is cut off would hand its permit to a waiter
	for _, s := range n.servers {
		_ = s.Close()
	}
	if n.monitor != nil {
		_ = n.monitor.Close()
	}
	n.serving.Wait()
}

// rootCause drops the layers of a network error, which repeat the address.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
