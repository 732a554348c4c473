package slots

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllowance(t *testing.T) {
	for _, c := range []struct{ local, cluster, free, want int }{
		{3, 9, 6, 2}, {1, 100, 1, 1}, {5, 7, 4, 2}, {2, 2, 8, 2}, {4, 4, 0, 0}, {4, 4, -1, 0}, {0, 0, 3, 0},
		{1 << 20, 1 << 21, 1 << 20, 1 << 19},
	} {
		assert.Equal(t, c.want, Allowance(c.local, c.cluster, c.free), "%+v", c)
	}
}

func TestSharesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var claims []Claim
		slots, demand := 1+random.IntN(12), int64(0)
		for i := range 1 + random.IntN(8) {
			c := Claim{Node: fmt.Sprint(i), Demand: 1 + random.Int64N(1<<random.IntN(8)), Turn: random.Uint64N(3)}
			claims, demand = append(claims, c), demand+c.Demand
		}
		if demand <= int64(slots) {
			continue
		}
		total := 0
		for i, self := range claims {
			share, _ := Share(self, slices.Values(slices.Concat(claims[:i], claims[i+1:])), slots)
			total += share
			require.LessOrEqual(t, int64(share), self.Demand)
			require.GreaterOrEqual(t, share, min(1, slots/len(claims)))
		}
		require.Equal(t, slots, total, "%v", claims)
	}
}
