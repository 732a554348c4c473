package grpcstream_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched/gate"
)

// servedDuringExport reports whether rival gets the only permit while an export writes 100 bytes, one a millisecond.
func servedDuringExport(t *testing.T, config gate.Config, chunkBytes int, rival gate.Request) (served bool) {
	synctest.Test(t, func(t *testing.T) {
		g, err := gate.New(config)
		require.NoError(t, err)
		granted := make(chan struct{}, 1)
		stream := &recordedStream{ctx: t.Context()}
		require.NoError(t, stream.export(&grpcstream.Exporter{Gate: g, ChunkBytes: chunkBytes}, func(_ context.Context, w io.Writer) error {
			go func() {
				ticket, err := g.Acquire(t.Context(), rival)
				assert.NoError(t, err)
				granted <- struct{}{}
				ticket.Release()
			}()
			for range 100 {
				time.Sleep(time.Millisecond)
				_, _ = io.WriteString(w, "a")
			}
			served = len(granted) > 0
			return nil
		}))
		<-granted
	})
	return served
}

func TestExportGivesWayWithinAChunk(t *testing.T) {
	for _, slices := range []bool{true, false} {
		config := gate.Config{Limits: gate.Limits{Permits: 1, TimeSlices: &slices}}
		assert.Equal(t, slices, servedDuringExport(t, config, 1000, gate.Request{Priority: gate.High}))
	}
}

func TestExportWaitsForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const half = 1 << 20
		g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 2, Memory: 2 * half}})
		require.NoError(t, err)
		other, err := g.Acquire(t.Context(), gate.Request{MinMemory: half})
		require.NoError(t, err)
		stream := &recordedStream{ctx: t.Context()}
		require.NoError(t, stream.export(&grpcstream.Exporter{Gate: g, ChunkBytes: 4}, func(ctx context.Context, w io.Writer) error {
			account := databuffer.AccountFrom(ctx)
			var charged int64
			for account.Charge(databuffer.PageSize) == nil { // takes all the room that is left
				charged += databuffer.PageSize
			}
			defer account.Refund(charged)
			time.AfterFunc(time.Second, other.Release)
			_, err := io.WriteString(w, "a")
			return err
		}))
		assert.Equal(t, []string{"a"}, stream.chunks)
	})
}

func TestExportResumesInItsGroupsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := gate.New(gate.Config{Policy: gate.RoundRobin, Limits: gate.Limits{Permits: 1}})
		require.NoError(t, err)
		ended := make(chan struct{}, 3)
		for range cap(ended) {
			go func() {
				stream := &recordedStream{ctx: t.Context()}
				assert.NoError(t, stream.export(&grpcstream.Exporter{Gate: g, ChunkBytes: 1}, func(_ context.Context, w io.Writer) error {
					for range 100 {
						time.Sleep(time.Millisecond)
						_, _ = io.WriteString(w, "a")
					}
					return nil
				}))
				ended <- struct{}{}
			}()
		}
		time.Sleep(50 * time.Millisecond)
		ticket, err := g.Acquire(t.Context(), gate.Request{Group: "quiet"})
		require.NoError(t, err)
		assert.Empty(t, ended, "the quiet group waited for a whole export")
		ticket.Release()
		for range cap(ended) {
			<-ended
		}
	})
}
