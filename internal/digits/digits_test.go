package digits

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryHalfAgreesWithStrconv(t *testing.T) {
	for half := range uint64(10_000) {
		for _, n := range []uint64{half, half * 1e4, half*1e4 + 9999 - half} {
			require.Equal(t, strconv.FormatUint(n, 10), string(Append(nil, n)))
		}
	}
}

func TestAnyNumberAgreesWithFmt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, places := rapid.Uint64().Draw(t, "n"), rapid.IntRange(1, 19).Draw(t, "places")
		require.Equal(t, fmt.Sprint("x", int64(n)), string(AppendInt([]byte("x"), int64(n))))
		require.Equal(t, fmt.Sprintf("%020d", n), string(AppendPadded(nil, n, 20)))
		padded := fmt.Sprintf("%0*d", places+1, n)
		require.Equal(t, padded[:len(padded)-places]+"."+padded[len(padded)-places:], string(AppendFixed(nil, n, places)))
	})
}
