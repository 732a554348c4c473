package celltext

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
)

func TestShortRealsAreSpelledAsStrconvDoes(t *testing.T) {
	check := func(v float64) {
		for _, v := range []float64{v, -v, math.Nextafter(v, 0), math.Nextafter(v, math.Inf(1))} {
			if want, got := string(appendReal(nil, v, 64)), string(appendDouble(nil, v)); want != got {
				require.Equal(t, want, got)
			}
			if want, got := string(appendReal(nil, float64(float32(v)), 32)), string(appendFloat(nil, float32(v))); want != got {
				require.Equal(t, want, got)
			}
		}
	}
	for n := 0.0; n < 1.1*floatLimit; n += 7 {
		check(n / shortScale)
	}
	for n := 1.0; n < 100*doubleLimit; n = math.Ceil(n * 1.001) {
		check(n / shortScale)
	}
	require.Equal(t, "-0.0", string(appendFloat(nil, float32(math.Copysign(0, -1)))))
	require.Equal(t, "12.5", string(appendDouble(nil, 12.5)))
}

func TestDecimalsOfAnyScaleAreDraftedAsTheyAreSpelled(t *testing.T) {
	style := newDraftStyle(&Format{})
	rapid.Check(t, func(t *rapid.T) {
		d := datatable.NewDecimal128(rapid.Int64Range(-10, 2e8).Draw(t, "unscaled"), rapid.Int16Range(-2, 10).Draw(t, "scale"))
		var drafts [1]draft
		draftDecimals(drafts[:], []datatable.Decimal128{d}, style)
		require.Equal(t, d.Decimal().PlainString(), string(drafts[0][:drafts[0].length()]))
	})
}
