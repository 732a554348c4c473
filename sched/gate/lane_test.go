package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

func TestOrderWithinALane(t *testing.T) {
	var p paused
	short, long := new(entry), new(entry)
	p.short.Put(new(intrusive.Node[entry]), short, intrusive.Rank{})
	assert.Same(t, short, p.next(true), "short work finishes before more begins")

	p.long.Put(new(intrusive.Node[entry]), long, intrusive.Rank{})
	assert.Same(t, short, p.next(false))
	assert.Nil(t, p.next(true), "the short one may be another stream, which a waiter must not wait for")

	p.charge(0, 10*shortWork)
	assert.Same(t, long, p.next(true), "long work has its half")
	p.charge(shortWork, turnLength)
	assert.Nil(t, p.next(true), "and one turn of it is enough")
}
