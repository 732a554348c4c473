//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

const idleCount = 10_000

// idleConnections has a child process hold the client ends, so that the heap is the server's alone.
func idleConnections() ([]figure, error) {
	var answered atomic.Int64
	runner, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error {
		answered.Add(1)
		return nil
	}), sched.Config{})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &gnetserver.Server{Scheduler: runner}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	before, goroutines := settledHeap(), runtime.NumGoroutine()

	holder := exec.Command(os.Args[0], "-hold", listener.Addr().String())
	holder.Stderr = os.Stderr
	release, inErr := holder.StdinPipe()
	ready, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		return nil, err
	}
	defer func() { _, _ = release.Close(), holder.Wait() }()
	if _, err := bufio.NewReader(ready).ReadString('\n'); err != nil || answered.Load() != idleCount {
		return nil, fmt.Errorf("only %d requests were answered", answered.Load())
	}
	return []figure{
		{"heap per connection", float64(settledHeap()-before) / idleCount, 4096, "B"},
		{"goroutines for all of them", float64(runtime.NumGoroutine() - goroutines), 0, ""},
	}, nil
}

// hold opens the connections, and keeps them until its input ends. Each makes one
// request, since a connection that has been used costs more than a new one.
func hold(address string) error {
	for range idleCount {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.Write(make([]byte, 4)); err != nil { // an empty frame is a request with every default
			return err
		}
		answer, err := transport.ReadFrame(conn, 1<<10, nil)
		if err != nil {
			return err
		}
		answer.Release()
	}
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func settledHeap() int64 {
	time.Sleep(500 * time.Millisecond)
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
