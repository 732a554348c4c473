package cli

import (
	"errors"
	"io"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/datatable/tablejson"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A format is the value of --format.
type format string

func formatFlag(cmd *cobra.Command) *format {
	f := format("table")
	cmd.Flags().Var(&f, "format", "table, json or summary")
	return &f
}

func (f *format) Type() string   { return "FORMAT" }
func (f *format) String() string { return string(*f) }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(text)); f.writer(io.Discard) == nil {
		return errors.New("want table, json or summary")
	}
	return nil
}

func (f *format) writer(w io.Writer) render.Writer {
	switch *f {
	case "table":
		return render.NewGrid(w)
	case "json":
		return tablejson.NewWriter(w)
	case "summary":
		return render.NewSummary(w)
	}
	return nil
}

// A size is a flag's number of bytes, such as 4096, 256MiB or 1.5GB.
type size int64

var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?)b|b?)$`)

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *size) Set(text string) error {
	parts := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return errors.New("want a size such as 4096, 256MiB or 1.5GB")
	}
	value, _ := new(big.Rat).SetString(parts[1])
	if prefix := parts[2]; prefix != "" {
		step := big.NewRat(1000, 1)
		if parts[3] == "i" {
			step.SetInt64(1024)
		}
		for range 1 + strings.Index("kmgt", prefix) {
			value.Mul(value, step)
		}
	}
	bytes := new(big.Int).Quo(value.Num(), value.Denom())
	if !bytes.IsInt64() || bytes.Sign() != value.Sign() { // rounding to 0 would mean no limit
		return errors.New("the size is out of range")
	}
	*s = size(bytes.Int64())
	return nil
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
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("want a duration such as 250ms or 30s")
	}
	*d = duration(value)
	return nil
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
