//go:build race

package databuffer_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFreedPagesArePoisoned(t *testing.T) {
	buf := written(t, nil, noise(8))
	stale := buf.BorrowAt(0)
	buf.Release()
	require.Equal(t, bytes.Repeat([]byte{0xDB}, 8), stale)
}
