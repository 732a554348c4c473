package minshare

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var (
	starved = Load{All: 1, Waiting: true, Overtaken: true}
	served  = Load{Own: 1, All: 1, Begun: true, Overtaken: true}
)

// A server has one permit, which a higher priority always wants.
type server struct {
	Guarantee
	clock time.Duration
}

func newServer(part float64) *server {
	s := new(server)
	s.SetPart(part)
	return s
}

func (s *server) pass(span time.Duration, load Load) {
	s.SetLoad(load)
	s.clock += span
	s.Advance(s.clock)
}

// share runs turns of 1 ms, and returns the time that the guarantee got.
func (s *server) share(span time.Duration) (own time.Duration) {
	for range span.Milliseconds() {
		load := starved
		if s.Owed() {
			load, own = served, own+time.Millisecond
		}
		s.pass(time.Millisecond, load)
	}
	return own
}

func TestGetsItsPart(t *testing.T) {
	for _, part := range []float64{0.001, 0.07, 0.2, 0.9} {
		assert.InDelta(t, part*10, newServer(part).share(10*time.Second).Seconds(), 0.0011, "part %v", part)
	}
	assert.Zero(t, newServer(0).share(time.Second))
}

func TestCreditAndDebtAreBounded(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		load Load
		want time.Duration
	}{
		"idle":                 {Load{All: 1 << 20}, 0},
		"waiting for a reader": {Load{All: 1 << 20, Begun: true}, Grace},
		"waiting to run":       {Load{All: 1 << 20, Waiting: true}, Most},
		"running alone":        {Load{Own: 1 << 20, All: 1 << 20, Begun: true}, -Grace},
		"running ahead":        {Load{Own: 1 << 20, All: 1 << 20, Begun: true, Overtaken: true}, -Most},
	} {
		s := newServer(0.2)
		s.pass(century, c.load)
		assert.Equal(t, scaled(c.want), s.credit, name)
	}
}

func TestCreditEndsWithTheWorkButDebtDoesNot(t *testing.T) {
	s := newServer(0.5)
	s.pass(time.Second, starved)
	assert.True(t, s.Owed())
	s.SetLoad(Load{})
	assert.False(t, s.Owed())

	s.pass(100*time.Millisecond, served)
	s.SetLoad(Load{})
	assert.Zero(t, s.share(100*time.Millisecond))
	assert.Positive(t, s.share(2*time.Millisecond))
}

func TestForfeitLeavesOnlyTheGrace(t *testing.T) {
	s := newServer(0.5)
	s.pass(time.Second, starved)
	s.Forfeit()
	assert.Equal(t, scaled(Grace), s.credit)
}

func TestRemovingThePartRemovesTheCredit(t *testing.T) {
	s := newServer(0.5)
	s.pass(time.Second, starved)
	s.SetPart(0)
	assert.False(t, s.Owed())
}

func TestCreditDoesNotDependOnHowOftenItIsAdvanced(t *testing.T) {
	const steps, step = 1000, 70_001 * time.Nanosecond
	often, once := newServer(0.3), newServer(0.3)
	for _, load := range []Load{starved, {All: 3, Begun: true}, served, {Own: 1, All: 1, Begun: true}, starved, starved} {
		for range steps {
			often.pass(step, load)
		}
		once.pass(steps*step, load)
		assert.NotZero(t, once.credit)
		assert.Equal(t, once.credit, often.credit, "%+v", load)
	}
}
