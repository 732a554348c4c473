package pinot_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

func TestAServerCountsTheWholeTree(t *testing.T) {
	const n = 1 << 16 // values of 16 bytes or more
	many := pinot.Function{Operands: slices.Repeat([]pinot.Expression{pinot.Null{}}, n)}
	for name, query := range map[string]*pinot.Query{
		"operands": {Filter: many},
		"strings":  {Select: []pinot.Expression{pinot.Literal[[]string]{Value: make([]string, n)}}},
		"text":     {Having: pinot.Identifier(strings.Repeat("x", 16*n))},
		"segments": {Envelope: pinot.Envelope{PhysicalTables: []pinot.PhysicalTable{{Segments: make([]string, n)}}}},
		"subquery": {Source: pinot.Source{Join: &pinot.Join{Right: pinot.Source{Subquery: &pinot.Query{Filter: many}}}}},
	} {
		size := serve.SizeOf(&sched.Request{Body: query}, n)
		assert.Greater(t, size, int64(16*n), name)
		assert.Less(t, size, int64(32*n), name)
	}
}
