package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
)

// A reloadJob is one thing that SIGHUP reads again. If it fails, what it had read stays in force.
type reloadJob struct {
	what, from string
	reload     func() error
}

// reloadOn does every job at each signal until ctx ends, and says in one line what came of each.
func reloadOn(ctx context.Context, signals <-chan os.Signal, jobs []reloadJob, messages io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		for _, job := range jobs {
			message := fmt.Sprintf("reloaded the %s from %s", job.what, job.from)
			if err := job.reload(); err != nil {
				message = fmt.Sprintf("kept the old %s: %v", job.what, err)
			}
			_, _ = fmt.Fprintln(messages, render.Escape(message))
		}
	}
}

func warn(messages io.Writer, warning string) {
	_, _ = fmt.Fprintln(messages, render.Escape("warning: "+warning))
}
