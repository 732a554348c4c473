package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A clusterLoad overloads a pool from nodes whose heartbeats are out of phase.
// The first node has filled the pool by the time that the others get work.
type clusterLoad struct {
	slots, maxQueued int
	clients          []int // for each node
	request          time.Duration
}

// run returns the mean number running on each node, and the most in the cluster.
func (l clusterLoad) run(t *testing.T) (means []float64, peak int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var hub Hub
	var gates []*Gate
	for i := range l.clients {
		g, err := New(clusterConfig(fmt.Sprint("node", i), hub.Join(), Pool{MaxRunning: &l.slots, MaxQueued: &l.maxQueued}))
		require.NoError(t, err)
		gates = append(gates, g)
		time.Sleep(37 * time.Millisecond)
	}
	var clients sync.WaitGroup
	for i, g := range gates {
		for c := range l.clients[i] {
			clients.Go(func() { l.client(ctx, g, rand.New(rand.NewPCG(uint64(i), uint64(c)))) })
		}
		if i == 0 {
			time.Sleep(time.Second)
		}
	}

	const samples = 1000
	means = make([]float64, len(gates))
	time.Sleep(l.request + 500*time.Millisecond)
	for range samples {
		time.Sleep(17*time.Millisecond + l.request/100)
		total := 0
		for i, g := range gates {
			g.mu.Lock()
			running := g.pools.defaultPool.running
			g.unlock()
			means[i] += float64(running)
			total += running
		}
		peak = max(peak, total)
	}
	cancel()
	clients.Wait()
	for i, g := range gates {
		means[i] /= samples
		g.Close()
		require.NoError(t, g.Wait(t.Context()))
	}
	return means, peak
}

func (l clusterLoad) client(ctx context.Context, g *Gate, random *rand.Rand) {
	for ctx.Err() == nil {
		// A client that is refused pauses for as long as one that is served.
		ticket, _ := g.Acquire(ctx, Request{})
		time.Sleep(l.request*9/10 + time.Duration(random.Int64N(int64(l.request/5))))
		ticket.Release()
	}
}

func TestClusterUnderOverload(t *testing.T) {
	for name, c := range map[string]struct {
		load        clusterLoad
		leastOnNode float64
	}{
		"even":                  {clusterLoad{slots: 6, maxQueued: 200, clients: []int{12, 12, 12}}, 1},
		"uneven":                {clusterLoad{slots: 6, maxQueued: 200, clients: []int{100, 4, 4}}, 1},
		"few clients":           {clusterLoad{slots: 6, maxQueued: 200, clients: []int{7, 3, 3}}, 1},
		"full queue":            {clusterLoad{slots: 6, maxQueued: 10, clients: []int{30, 20, 20}}, 1},
		"more nodes than slots": {clusterLoad{slots: 3, maxQueued: 200, clients: []int{40, 4, 4, 4, 4}}, 0.3},
	} {
		for _, request := range []time.Duration{20 * time.Millisecond, 2 * time.Second} {
			t.Run(fmt.Sprint(name, "/", request), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					load := c.load
					load.request = request
					means, peak := load.run(t)
					total := 0.0
					for _, mean := range means {
						total += mean
					}
					t.Logf("mean running %.2f, by node %.2f, peak %d", total, means, peak)
					assert.GreaterOrEqual(t, total, float64(load.slots)*5/6)
					assert.LessOrEqual(t, total, float64(load.slots)*5/4)
					assert.GreaterOrEqual(t, slices.Min(means), c.leastOnNode)
					assert.LessOrEqual(t, peak, load.slots+len(means)-1)
				})
			})
		}
	}
}
