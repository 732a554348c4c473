//go:build integration && linux

package main

import (
	"hash/crc32"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/examples/internal/process"
)

func TestResidentWhileServing200MiBTo50Clients(t *testing.T) {
	const count = 200 << 20 / 8
	want := crc32.ChecksumIEEE(squares(count))
	for name, verb := range map[string]byte{"whole": 'W', "streamed": 'S'} {
		t.Run(name, func(t *testing.T) {
			server := process.Start(t)
			clients := make([]client, 50)
			for i := range clients { // all have asked before any reads
				clients[i] = dial(t, server.Address)
				clients[i].send(t, request(verb, 1, count))
			}
			var readers sync.WaitGroup
			for _, c := range clients {
				readers.Go(func() {
					sum := crc32.NewIEEE()
					o, err := c.receive(sum)
					assert.NoError(t, err)
					assert.Empty(t, o.failure)
					assert.Equal(t, want, sum.Sum32())
				})
			}
			readers.Wait()
			peak := server.PeakMiB(t)
			t.Logf("peak resident: %.0f MiB", peak)
			assert.Less(t, peak, 300.0)
		})
	}
}
