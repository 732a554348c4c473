package arrowtable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCuttingWeighsEachRowOnlyAFewTimes(t *testing.T) {
	for _, rowsPerBatch := range []int{1, 10, 300, 5000} {
		weighed := 0
		c := converter{rows: 10_000, columns: []column{{weigh: func(weights []int64, _ int) {
			weighed += len(weights)
			for i := range weights {
				weights[i] += 100
			}
		}}}}
		for from := 0; from < c.rows; from += rowsPerBatch {
			assert.Equal(t, min(c.rows, from+rowsPerBatch), c.cut(from, 100*rowsPerBatch))
		}
		assert.LessOrEqual(t, weighed, 3*c.rows, "%d rows to a batch", rowsPerBatch)
	}
}
