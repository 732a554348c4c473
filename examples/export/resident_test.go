//go:build integration && linux

package main

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/examples/export/exportpb"
	"github.com/tablewire/tablewire/examples/internal/process"
)

func TestResidentWhileExporting2GiB(t *testing.T) {
	server := process.Start(t)
	stream, err := dial(t, server.Address).Export(t.Context(), &exportpb.Req{Rows: 2 << 30 / rowBytes})
	require.NoError(t, err)
	var received int64
	chunk, err := stream.Recv()
	for ; err == nil; chunk, err = stream.Recv() {
		require.True(t, bytes.HasPrefix(chunk.GetData(), row(received/rowBytes)), "at byte %d", received)
		received += int64(len(chunk.GetData()))
	}
	require.ErrorIs(t, err, io.EOF)
	require.EqualValues(t, int64(2<<30), received)
	peak := server.PeakMiB(t)
	t.Logf("peak resident: %.0f MiB", peak)
	assert.Less(t, peak, 100.0)
}
