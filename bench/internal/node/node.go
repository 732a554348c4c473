// Package node is a server with computing handlers, in a process of its own.
// A load generator in the server's process would share its Go scheduler, and
// hide or add the very delays that are to be measured.
package node

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// A Transport is how a node is reached.
type Transport string

// The transports.
const (
	TCP  Transport = "tcp"
	GRPC Transport = "grpc"
	// Stock is plain gRPC, with no tablewire in it.
	Stock Transport = "stock"
)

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

const configVariable = "TABLEWIRE_BENCH_NODE"

// A Node is a running server.
type Node struct {
	Address string

	process *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

// Start runs this program again as a node, for which its main must call [ServeIfChild].
func Start(ctx context.Context, config Config) (*Node, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	n := &Node{process: exec.CommandContext(ctx, program)}
	n.process.Env, n.process.Stderr = append(os.Environ(), configVariable+"="+string(text)), os.Stderr
	if n.in, err = n.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := n.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := n.process.Start(); err != nil {
		return nil, err
	}
	n.out = json.NewDecoder(out)
	if err := n.out.Decode(&n.Address); err != nil {
		return nil, errors.Join(fmt.Errorf("the node did not start: %w", err), n.Stop())
	}
	return n, nil
}

// Progress returns how many rows the node has built, by [Job.Name].
func (n *Node) Progress() (rows map[string]int64, err error) {
	if _, err := fmt.Fprintln(n.in); err != nil {
		return nil, err
	}
	return rows, n.out.Decode(&rows)
}

// Stop ends the node.
func (n *Node) Stop() error { return errors.Join(n.in.Close(), n.process.Wait()) }

// ServeIfChild returns at once, unless this process is a node. It then serves until its input ends.
func ServeIfChild() {
	text := os.Getenv(configVariable)
	if text == "" {
		return
	}
	if err := serve(text); err != nil {
		fmt.Fprintln(os.Stderr, "bench node:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(text string) error {
	var config Config
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return err
	}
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

	out := json.NewEncoder(os.Stdout)
	err = out.Encode(listener.Addr().String())
	for in := bufio.NewScanner(os.Stdin); err == nil && in.Scan(); {
		err = out.Encode(w.progress())
	}
	return err
}

func newServer(config Config, w *worker) (serve func(net.Listener) error, _ error) {
	if config.Transport == Stock {
		return newStockServer(w).Serve, nil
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
	server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption())...)
	return server.Serve, grpcstream.Register(server, runner)
}
