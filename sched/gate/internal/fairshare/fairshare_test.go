package fairshare

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var (
	queued  = Load{Queued: 1, Open: 1}
	running = Load{Busy: 1, Open: 1}
	reading = Load{Open: 1} // it has work, and does not ask to run
)

// A server has one permit. Each account's value is the busy time that it has had.
type server struct {
	Ledger[time.Duration]
	clock time.Duration
}

type account = Account[time.Duration]

func (s *server) open(name string, weight int, load Load) *account {
	a := s.Open(name)
	s.SetWeight(a, weight)
	s.set(a, load)
	return a
}

func (s *server) set(a *account, load Load) { s.Change(a, a.load, load) }

// turn runs the queued account that has the least time.
func (s *server) turn(length time.Duration, accounts ...*account) {
	var next *account
	for _, a := range accounts {
		if a.load.Queued > 0 && (next == nil || a.Time() < next.Time()) {
			next = a
		}
	}
	s.Serve(next)
	s.set(next, running)
	s.pass(length)
	next.Value += length
	s.set(next, queued)
}

func (s *server) pass(span time.Duration) {
	s.clock += span
	s.Advance(s.clock)
}

// share runs turns of 1 ms, and counts each account's busy time afresh.
func (s *server) share(span time.Duration, accounts ...*account) {
	for _, a := range accounts {
		a.Value = 0
	}
	for range span.Milliseconds() {
		s.turn(time.Millisecond, accounts...)
	}
}

func assertHad(t *testing.T, want time.Duration, a *account) {
	t.Helper()
	assert.InDelta(t, want, a.Value, float64(2*time.Millisecond), "%s had %v", a.name, a.Value)
}

func TestSharesFollowTheWeights(t *testing.T) {
	var s server
	a, b, c := s.open("a", 7, queued), s.open("b", 2, queued), s.open("c", 1, queued)
	s.share(time.Second, a, b, c)
	assertHad(t, 700*time.Millisecond, a)
	assertHad(t, 200*time.Millisecond, b)

	s.SetWeight(a, 1)
	s.share(time.Second, a, b, c)
	assertHad(t, 250*time.Millisecond, a)
	assertHad(t, 500*time.Millisecond, b)
}

func TestIdlenessEarnsNoCredit(t *testing.T) {
	var s server
	busy, idle := s.open("busy", 1, queued), s.open("idle", 1, queued)
	s.set(idle, Load{})
	s.share(time.Second, busy)
	idle = s.open("idle", 1, queued)
	s.share(100*time.Millisecond, busy, idle)
	assertHad(t, 50*time.Millisecond, idle)
}

func TestWaitingForAReaderSavesUpOnlyTheGrace(t *testing.T) {
	for _, weight := range []int{1, 4} {
		var s server
		busy, stream := s.open("busy", weight, queued), s.open("stream", weight, reading)
		s.share(time.Second, busy)
		s.set(stream, queued)
		s.share(Grace+100*time.Millisecond, busy, stream)
		assertHad(t, Grace+50*time.Millisecond, stream)
	}
}

func TestTimeThatNobodyWantedIsNoDebt(t *testing.T) {
	var s server
	first := s.open("first", 1, running)
	s.pass(time.Hour)
	second := s.open("second", 1, queued)
	s.set(first, queued)
	s.share(100*time.Millisecond, first, second)
	assertHad(t, 50*time.Millisecond, first)
}

func TestDebtOutlivesAPause(t *testing.T) {
	var s server
	greedy, other := s.open("greedy", 1, queued), s.open("other", 1, queued)
	s.turn(100*time.Millisecond, greedy)
	s.set(greedy, Load{})
	greedy = s.open("greedy", 1, queued)
	s.share(100*time.Millisecond, greedy, other)
	assertHad(t, 0, greedy)
}

func TestFloodOfNamesIsBoundedAndStarvesNobody(t *testing.T) {
	var s server
	steady, most := s.open("steady", 1, queued), 0
	for name := range 5000 {
		fresh := s.open(strconv.Itoa(name), 1, queued)
		for fresh.Value == 0 {
			s.turn(time.Millisecond, fresh, steady)
		}
		s.set(fresh, Load{})
		most = max(most, len(s.accounts))
	}
	assert.LessOrEqual(t, most, minDebtors+1)
	assert.GreaterOrEqual(t, steady.Value, s.clock/(minDebtors+3))

	s.set(steady, Load{})
	assert.Empty(t, s.accounts)
}

func TestTimeDoesNotDependOnHowOftenItIsAdvanced(t *testing.T) {
	const steps, step = 10_000, 137 * time.Nanosecond
	var often, once server
	a, b := often.open("a", 7, running), once.open("a", 7, running)
	for range steps {
		often.pass(step)
	}
	once.pass(steps * step)
	assert.EqualValues(t, steps*step/7/unit, a.Time())
	assert.Equal(t, a.Time(), b.Time())
}

func TestYearsOfManyGoroutinesDoNotOverflow(t *testing.T) {
	const goroutines, days = 10_000, 3650
	var s server
	a := s.open("a", 1, Load{Busy: goroutines, Open: 1})
	for range days {
		s.pass(24 * time.Hour)
	}
	assert.Equal(t, goroutines*days*(24*time.Hour).Microseconds(), a.Time())
}
