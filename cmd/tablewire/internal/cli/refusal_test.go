package cli_test

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
)

func TestEarlyRefusalHasASwitch(t *testing.T) {
	for flag, want := range map[string]string{"--early-refusal": `"too_late": 1`, "--early-refusal=false": `"too_late": 0`} {
		t.Run(flag, func(t *testing.T) {
			tcp, web := serveHTTP(t.Context(), t, "--permits=1", flag)
			run(t, "query", tcp, "sleep 300ms", "--timeout=1h").succeeds() // teaches the server the cost
			var clients sync.WaitGroup
			defer clients.Wait()
			asking, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			for _, step := range [][2]string{{"sleep 1h", `"query": "sleep 1h"`}, {"sleep 300ms", `"waiting": 1`}} {
				clients.Go(func() { cli.Run(asking, []string{"query", tcp, step[0], "--timeout=2h"}, nil, io.Discard, io.Discard) })
				require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, get(nil, web+"/status"), step[1]) }, time.Minute, time.Millisecond)
			}

			run(t, "query", tcp, "sleep 300ms", "--timeout=500ms").fails(1, "code")
			assert.Contains(t, get(nil, web+"/status"), want)
		})
	}
}
