package gate

import "github.com/tablewire/tablewire/sched/gate/internal/intrusive"

// roundRobin serves the lane that has gone longest without a turn.
type roundRobin struct{ fcfs }

func (roundRobin) rules(string) rules { return rules{takeTurns: true} }

func (roundRobin) rank(l *lane) intrusive.Rank { return intrusive.Rank{Order: l.turn} }
