package transport_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/transport"
)

// The servers convert one to the other by number.
func TestActionsMatchTheWires(t *testing.T) {
	assert.EqualValues(t, wire.Answer, transport.Answer)
	assert.EqualValues(t, wire.Stream, transport.Stream)
	assert.EqualValues(t, wire.Cancel, transport.Cancel)
}
