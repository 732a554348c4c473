package gate

import (
	"iter"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// fcfs serves the oldest request first.
type fcfs struct{}

func (fcfs) rank(l *lane) intrusive.Rank { return intrusive.Rank{Order: l.waiters.First().arrival} }

func (fcfs) rules(string) rules                 { return rules{} }
func (fcfs) configure(*limits, iter.Seq[*lane]) {}
func (fcfs) update(*lane)                       {}
func (fcfs) serve(*lane)                        {}
func (fcfs) related(*lane) []*lane              { return nil }
func (fcfs) refresh(*waitQueue, int)            {}

// boundedFCFS is fcfs under the worker limits.
type boundedFCFS struct{ fcfs }

func (boundedFCFS) rules(string) rules {
	return rules{limited: true, maxWaiting: 10, maxWait: 30 * time.Second}
}
