// Package synthetic answers queries with generated rows, for load tests.
package synthetic

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
	"github.com/tablewire/tablewire/sched"
)

// Handler answers "numeric N", "mixed N" and "lineitem N" with N rows, and
// "sleep DURATION" with one row, after holding its permit for that long.
//
// Values depend only on the row's number. A streamed result of any length takes constant
// memory.
type Handler struct{}

// Handle implements [sched.Handler].
func (Handler) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	words := strings.Fields(strings.TrimRight(req.Query, "; \t\r\n"))
	if len(words) == 2 {
		verb := strings.ToLower(words[0])
		if verb == "sleep" {
			return sleep(ctx, words[1], res)
		}
		if w, ok := workload.Named(verb); ok {
			return generate(w, words[1], res)
		}
	}
	return fmt.Errorf("%w: got %.40q, want numeric N, mixed N, lineitem N or sleep DURATION", sched.ErrBadRequest, req.Query)
}

func generate(w workload.Workload, count string, res *sched.Result) error {
	rows, err := strconv.ParseInt(count, 10, 64)
	if err != nil || rows < 0 {
		return fmt.Errorf("%w: %.40q is not a number of rows, such as 1000000", sched.ErrBadRequest, count)
	}
	return w.Generate(res.Rows(w.Schema()), rows)
}

func sleep(ctx context.Context, text string, res *sched.Result) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return fmt.Errorf("%w: %.40q is not a duration, such as 250ms", sched.ErrBadRequest, text)
	}
	select {
	case <-time.After(duration):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	rows := res.Rows(datatable.Schema{{Name: "slept", Type: datatable.TypeString}})
	rows.String(duration.String())
	return rows.EndRow()
}
