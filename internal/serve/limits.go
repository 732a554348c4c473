package serve

import (
	"cmp"
	"errors"
	"time"
)

// Limits mirrors transport.Limits, which documents it.
type Limits struct {
	MaxRequestBytes int
	MaxInFlight     int
	MaxConnections  int
	ReadTimeout     time.Duration
	WriteTimeout    time.Duration
	RequestBudget   *Budget
}

// WithDefaults returns l with its zero fields filled in.
func (l Limits) WithDefaults() Limits {
	return Limits{
		MaxRequestBytes: cmp.Or(l.MaxRequestBytes, 16<<20),
		MaxInFlight:     cmp.Or(l.MaxInFlight, 1024),
		MaxConnections:  cmp.Or(l.MaxConnections, 1<<16),
		ReadTimeout:     cmp.Or(l.ReadTimeout, 30*time.Second),
		WriteTimeout:    cmp.Or(l.WriteTimeout, 30*time.Second),
		RequestBudget:   cmp.Or(l.RequestBudget, new(Budget)),
	}
}

func (l Limits) check() error {
	switch {
	case min(l.MaxRequestBytes, l.MaxInFlight, l.MaxConnections) < 0 || min(l.ReadTimeout, l.WriteTimeout) < 0:
		return errors.New("tablewire: a server's limits cannot be negative")
	case l.RequestBudget != nil && l.RequestBudget.Limit < 0:
		return errors.New("tablewire: the limit of a request budget cannot be negative")
	}
	return nil
}
