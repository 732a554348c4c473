//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

var longResult = strconv.FormatInt(10<<30/40, 10) // rows of 40 bytes

func longStream(c command, r route) ([]figure, error) {
	var client float64
	server, err := c.serve(r.serveFlags, func(url string) error {
		ended, summary, err := c.query(r, url, "numeric "+longResult)
		if err != nil {
			return err
		}
		if !strings.Contains(strings.ReplaceAll(summary, ",", ""), longResult) {
			return fmt.Errorf("want %s rows, got: %s", longResult, summary)
		}
		client = peakMiB(ended)
		return nil
	})
	return []figure{{"server resident", server, 100, "MiB"}, {"client resident", client, 100, "MiB"}}, err
}

func stalledReaders(c command, r route) ([]figure, error) {
	var slowest time.Duration
	server, err := c.serve(slices.Concat(r.serveFlags, []string{"--memory", "256MiB"}), func(url string) error {
		ctx, release := context.WithCancel(context.Background())
		var readers sync.WaitGroup
		var stalled atomic.Int64
		defer readers.Wait()
		defer release()
		for range 200 {
			stream, conn, err := c.connect(r, url)
			if err != nil {
				return err
			}
			readers.Go(func() {
				defer conn.Close()
				for _, err := range stream(ctx, &sched.Request{Query: "numeric " + longResult}) {
					if err == nil {
						stalled.Add(1)
						<-ctx.Done()
					}
				}
			})
		}
		// The probes begin while the readers are still arriving, and go on after they have stalled.
		for range 20 {
			time.Sleep(500 * time.Millisecond)
			start := time.Now()
			if _, _, err := c.query(r, url, "numeric 10", "--priority", "high"); err != nil {
				return err
			}
			slowest = max(slowest, time.Since(start))
		}
		if stalled.Load() < 50 {
			return fmt.Errorf("only %d readers got far enough to stall", stalled.Load())
		}
		return nil
	})
	return []figure{{"server resident", server, 400, "MiB"}, {"slowest High request", slowest.Seconds() * 1e3, 1000, "ms"}}, err
}

type streamFunc func(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]

func (c command) connect(r route, url string) (streamFunc, io.Closer, error) {
	_, address, _ := strings.Cut(url, "://")
	client := &transport.Client{Address: address}
	switch r.name {
	case "grpc":
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		return (&grpcstream.Client{Conn: conn}).Stream, conn, err
	case "unix":
		client.Network = "unix"
	case "tls":
		client.TLS = c.tls
	}
	return client.Stream, client, nil
}
