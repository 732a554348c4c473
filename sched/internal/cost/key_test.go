package cost

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/datatable/param"
)

func TestKeyTellsParamsApart(t *testing.T) {
	key := func(params ...param.Param) Key { return Request{Query: "q", Params: params}.Key() }
	one, two := param.Param{Value: param.Int(1)}, param.Param{Value: param.Int(2)}
	a, b := param.Named("a", one.Value), param.Named("b", two.Value)
	assert.NotEqual(t, key(one), key(two))
	assert.NotEqual(t, key(one, two), key(two, one))
	assert.Equal(t, key(a, b), key(b, a))
	assert.Equal(t, key(one).shape, key(two).shape)
}
