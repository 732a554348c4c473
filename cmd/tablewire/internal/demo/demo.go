// Package demo is "tablewire demo": it shows the library at work, with a server and
// clients in one process.
//
// [Run] has three parts. transfer.go sends a large result over each transport, overtake.go
// sends an urgent query past a full queue, and slices.go times one beside queries that
// keep the processors busy.
package demo

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/synthetic"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	permits = 2
	anyPort = "127.0.0.1:0"
)

// Run serves a result of the given number of rows on loopback, and reports to
// out what it measures. It fails if anything arrives wrong or out of turn.
func Run(ctx context.Context, out io.Writer, rows int64) error {
	addresses := map[string]string{"tcp": anyPort, "grpc": anyPort}
	if runtime.GOOS != "windows" {
		addresses["gnet"] = anyPort
	}
	node, err := endpoint.Start(ctx, synthetic.Handler{}, endpoint.Config{Addresses: addresses, Gate: gate.Config{Limits: gate.Limits{Permits: permits}}})
	if err != nil {
		return err
	}
	defer node.Close()

	report := &report{out: out}
	if err := showTransfers(ctx, report, node.URLs(), rows); err != nil {
		return err
	}
	if err := showOvertaking(ctx, report, node.URLs()[0]); err != nil {
		return err
	}
	if err := showTimeSlices(ctx, report); err != nil {
		return err
	}
	return report.err
}

// A report prints lines, and keeps the first error for the end.
type report struct {
	out io.Writer
	err error
}

func (r *report) linef(format string, args ...any) {
	if r.err == nil {
		_, r.err = fmt.Fprintf(r.out, format+"\n", args...)
	}
}
