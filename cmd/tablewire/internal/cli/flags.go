package cli

import (
	"strconv"
	"time"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/units"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A size is a flag's number of bytes, such as 4096, 256MiB or 1.5GB.
type size int64

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *size) Set(text string) error {
	value, err := units.ParseSize(text)
	*s = size(value)
	return err
}

// A duration is a flag's length of time, which cannot be negative.
type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which the help leaves out
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	value, err := units.ParseDuration(text)
	*d = duration(value)
	return err
}

// A priority is the value of --priority.
type priority sched.Priority

func (p *priority) Type() string   { return "PRIORITY" }
func (p *priority) String() string { return sched.Priority(*p).String() }

func (p *priority) Set(text string) error {
	value, err := gate.ParsePriority(text)
	*p = priority(value)
	return err
}
