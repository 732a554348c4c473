package grpcserve

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/gather"
)

func TestWritevGoesOnAfterPartialWritesAndReportsAFailure(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	reader, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	writer, err := listener.Accept()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.(*net.TCPConn).SetWriteBuffer(100_000))

	// Allocations of one size lie side by side, and the two parts of each always do.
	var vectors net.Buffers
	for noise := rand.NewChaCha8([32]byte{}); len(vectors) < gather.MaxVectors; {
		page := make([]byte, 8<<10)
		_, _ = noise.Read(page)
		vectors = append(vectors, page[:100], page[100:])
	}
	want := bytes.Join(vectors, nil)
	go func() {
		defer reader.Close()
		got := make([]byte, len(want))
		_, err := io.ReadFull(reader, got)
		assert.True(t, err == nil && bytes.Equal(want, got), err)
	}()
	for rest := slices.Clone(vectors); len(rest) > 0; {
		require.NoError(t, writev(writer, &rest))
	}
	_, _ = writer.Read(make([]byte, 1)) // until the reader has gone
	for err == nil && len(vectors) > 0 {
		err = writev(writer, &vectors)
	}
	assert.Error(t, err)
}
