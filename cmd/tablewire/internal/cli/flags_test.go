package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSize(t *testing.T) {
	for text, want := range map[string]size{
		"0": 0, "4096": 4096, "12B": 12, "256MiB": 256 << 20, "1.5 gb": 1_500_000_000, "1kB": 1000, "2TiB": 2 << 40,
		"9223372036854775807": 1<<63 - 1,
	} {
		var got size
		require.NoError(t, got.Set(text), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "-1", "MiB", "1e3", "1,5GB", "5M", "0.5", "9223372036854775808", "9999999TiB"} {
		assert.Error(t, new(size).Set(text), text)
	}
}
