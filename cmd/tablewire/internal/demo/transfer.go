package demo

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

func showTransfers(ctx context.Context, r *report, urls []endpoint.URL, rows int64) error {
	r.linef("A result of %d rows is built in 16 KiB pages and sent over loopback, twice:", rows)
	r.linef("once to check every cell, and once against the clock.\n")
	r.linef("  %-14s %10s %12s %20s  %s", "", "size", "throughput", "allocated, both ends", "cells")
	for _, url := range urls {
		for _, mode := range []string{"streamed", "whole"} {
			label := url.Transport.Name + " " + mode
			m, err := measure(ctx, url, rows, mode == "whole")
			if err != nil {
				return fmt.Errorf("%s: %w", label, err)
			}
			r.linef("  %-14s %7.1f MB %7.2f GB/s %8.2f MB (%5.2f%%)  all correct",
				label, m.bytes/1e6, m.bytes/1e9/m.elapsed.Seconds(), m.allocated/1e6, 100*m.allocated/m.bytes)
		}
	}
	return nil
}

type measurement struct {
	bytes, allocated float64
	elapsed          time.Duration
}

func measure(ctx context.Context, url endpoint.URL, rows int64, whole bool) (measurement, error) {
	client, err := endpoint.NewClient(url, nil)
	if err != nil {
		return measurement{}, err
	}
	defer client.Close()

	numeric, _ := workload.Named("numeric")
	req := &sched.Request{Query: fmt.Sprint(numeric.Name, " ", rows)}
	fetch := func(visit func(*datatable.Table) error) error {
		var received int64
		err := client.Fetch(ctx, req, whole, func(table *datatable.Table) error {
			received += int64(table.Rows())
			return visit(table)
		})
		if err == nil && received != rows {
			err = fmt.Errorf("got %d rows, want %d", received, rows)
		}
		return err
	}
	if err := fetch(numeric.NewChecker().Check); err != nil {
		return measurement{}, err
	}

	var m measurement
	before, start := allocatedBytes(), time.Now()
	err = fetch(func(table *datatable.Table) error {
		m.bytes += float64(table.Size())
		return nil
	})
	m.elapsed, m.allocated = time.Since(start), float64(allocatedBytes()-before)
	return m, err
}

func allocatedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
