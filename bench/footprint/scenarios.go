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

// rowsIn returns how many rows of the numeric workload make that size as tables. As text they are larger.
func rowsIn(gib float64) int64 { return int64(gib * (1 << 30) / 40) }

const longGiB = 10

func longStream(c command, r route, rows int64) ([]figure, error) {
	longResult := strconv.FormatInt(rows, 10)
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

func longForeignStream(c command, r foreignRoute, rows int64) ([]figure, error) {
	server, err := c.serve(r.serveFlags(), func(url string) error { return r.read(context.Background(), url, request{rows: rows}) })
	return []figure{{"server resident", server, 100, "MiB"}}, err
}

// A stallTest is how to reach a server whose readers stall.
type stallTest struct {
	serveFlags []string
	// read calls stall once a long result has begun. A reader may be refused or shed, so it has no error.
	read func(ctx context.Context, url string, stall func())
	// probe makes a small High request.
	probe func(url string) error
}

func (c command) stallTest(r route) stallTest {
	return stallTest{
		serveFlags: r.serveFlags,
		read: func(ctx context.Context, url string, stall func()) {
			stream, conn, err := c.connect(r, url)
			if err != nil {
				return
			}
			defer conn.Close()
			for _, err := range stream(ctx, &sched.Request{Query: request{rows: rowsIn(longGiB)}.query()}) {
				if err == nil {
					stall()
				}
			}
		},
		probe: func(url string) error {
			_, _, err := c.query(r, url, "numeric 10", "--priority", "high")
			return err
		},
	}
}

func (f foreignRoute) stallTest() stallTest {
	return stallTest{
		serveFlags: f.serveFlags(),
		read: func(ctx context.Context, url string, stall func()) {
			_ = f.read(ctx, url, request{rows: rowsIn(longGiB), stall: stall})
		},
		probe: func(url string) error {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			return f.read(ctx, url, request{rows: 10, priority: sched.High})
		},
	}
}

func stalledReaders(c command, r stallTest) ([]figure, error) {
	var slowest time.Duration
	server, err := c.serve(slices.Concat(r.serveFlags, []string{"--memory", "256MiB"}), func(url string) error {
		ctx, release := context.WithCancel(context.Background())
		var readers sync.WaitGroup
		var stalled atomic.Int64
		defer readers.Wait()
		defer release()
		for range 200 {
			readers.Go(func() {
				r.read(ctx, url, func() {
					stalled.Add(1)
					<-ctx.Done()
				})
			})
		}
		// The probes begin while the readers are still arriving, and go on after they have stalled.
		for range 20 {
			time.Sleep(500 * time.Millisecond)
			start := time.Now()
			if err := r.probe(url); err != nil {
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
