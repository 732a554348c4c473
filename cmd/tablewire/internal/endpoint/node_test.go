package endpoint_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestShutdownFinishesWhatHasBegun(t *testing.T) {
	const anyPort = "127.0.0.1:0"
	for name, address := range map[string]string{"tcp": anyPort, "gnet": anyPort, "grpc": anyPort, "unix": filepath.Join(t.TempDir(), "s")} {
		t.Run(name, func(t *testing.T) {
			proceed := make(chan struct{})
			node, err := endpoint.Start(t.Context(), sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
				<-proceed
				return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}}).AppendColumns(datatable.Values(make([]int64, 500_000)))
			}), endpoint.Config{Addresses: map[string]string{name: address}, Gate: gate.Config{Limits: gate.Limits{Permits: 1}}})
			require.NoError(t, err)
			defer node.Close()
			url, err := endpoint.ParseURL(node.URLs()[0].String())
			require.NoError(t, err)
			client, err := endpoint.NewClient(url, nil)
			require.NoError(t, err)
			defer client.Close()

			rows, outcomes := 0, make(chan error)
			for range 2 {
				go func() {
					outcomes <- client.Fetch(t.Context(), new(sched.Request), false, func(table *datatable.Table) error {
						rows += table.Rows()
						return nil
					})
				}()
			}
			require.Eventually(t, func() bool { return len(node.Gate().Requests()) == 2 }, time.Minute, time.Millisecond)
			drained := make(chan error)
			go func() { drained <- node.Shutdown(t.Context()) }()
			assert.ErrorIs(t, <-outcomes, sched.ErrClosed)
			close(proceed)
			assert.NoError(t, <-outcomes)
			assert.NoError(t, <-drained)
			assert.Equal(t, 500_000, rows)
		})
	}
}
