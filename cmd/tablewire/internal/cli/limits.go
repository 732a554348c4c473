package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
	"github.com/tablewire/tablewire/sched/gate"
)

// limitFlags are the flags of serve that set its limits.
type limitFlags struct {
	values        config.Flags
	file          string
	requestMemory int64 // zero unless the flag is given
	earlyRefusal  bool
}

func (l *limitFlags) register(flags *pflag.FlagSet) {
	flags.Func("permits", "run at most `N` requests at once (default one for each processor)", into(&l.values.Permits, config.ParsePermits))
	flags.Func("policy", fmt.Sprintf("the `NAME` of the order within a priority, one of %v (default %s)", gate.Policies(), gate.FCFS),
		into(&l.values.Policy, gate.ParsePolicy))
	flags.Func("memory", "the `SIZE` that all results may hold, such as 256MiB (default half of GOMEMLIMIT, or 4GiB)",
		into(&l.values.Memory, config.ParseMemory))
	flags.Func("request-memory", "the `SIZE` that all requests may hold, from their first byte (default a quarter of --memory, from 64MiB to 256MiB)",
		into(&l.requestMemory, config.ParseMemory))
	flags.BoolFunc("time-slices", "pause running requests for those that are due; =false turns it off (default true)", func(text string) error {
		l.values.TimeSlices = new(bool)
		return into(l.values.TimeSlices, strconv.ParseBool)(text)
	})
	flags.BoolVar(&l.earlyRefusal, "early-refusal", true, "refuse waiting requests that could not finish in time; =false turns it off")
	flags.Func("config", "read limits from this YAML `FILE`, and again on SIGHUP; flags win over it", into(&l.file, fileName))
}

// fileName refuses an empty name. That most likely comes from an unset shell variable, and
// would silently turn the flag off.
func fileName(text string) (string, error) {
	if text == "" {
		return "", errors.New("want a file's name")
	}
	return text, nil
}

func into[T any](to *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*to, err = parse(text)
		return err
	}
}

// load returns the settings to start with.
func (l *limitFlags) load() (config.Settings, error) {
	if l.file == "" {
		return l.values.Over(config.Settings{}), nil
	}
	return l.readFile("")
}

func (l *limitFlags) readFile(running gate.Policy) (_ config.Settings, err error) {
	defer func() { err = aboutInput(l.file, err) }()
	file, err := os.Open(l.file)
	if err != nil {
		return config.Settings{}, err
	}
	defer file.Close()
	return config.Read(file, l.values, running)
}

func (l *limitFlags) warn(messages io.Writer, settings config.Settings) {
	for _, warning := range settings.Warnings {
		warn(messages, l.file+": "+warning)
	}
}

const maxDefaultRequestMemory = 256 << 20

// requestLimit returns the bytes for requests, beside the given budget for pages.
// By default they take no more than half of the headroom.
func (l *limitFlags) requestLimit(budget int64) int64 {
	switch {
	case l.requestMemory != 0:
		return l.requestMemory
	case budget == 0:
		return maxDefaultRequestMemory
	default:
		return min(headroom(budget)/2, maxDefaultRequestMemory)
	}
}

// goMemory is Go's memory limit as the process began with it.
type goMemory int64

func currentGoMemory() goMemory { return goMemory(debug.SetMemoryLimit(-1)) }

// minHeadroom is for what the gate does not count: connections, stacks and garbage.
const minHeadroom = 128 << 20

func headroom(budget int64) int64 { return max(budget/2, minHeadroom) }

// fit sets Go's limit to suit a budget for pages and the bytes that a flag gave to
// requests, and returns the limit that it replaced. With no budget it restores
// the original. Call it before the gate gets the same budget, since the gate's
// default is taken from Go's limit.
func (original goMemory) fit(budget, requests int64) (previous int64) {
	if budget == 0 {
		return debug.SetMemoryLimit(int64(original))
	}
	limit := budget + min(headroom(budget), math.MaxInt64-budget)
	return debug.SetMemoryLimit(limit + min(requests, math.MaxInt64-limit))
}

// A reloader gives a running gate the config file's new limits.
type reloader struct {
	flags    limitFlags
	policy   gate.Policy
	gate     *gate.Gate
	goMemory goMemory
}

func (r *reloader) reload(messages io.Writer) error {
	if r.flags.file == "" {
		return errors.New("there is no --config file to reload")
	}
	next, err := r.flags.readFile(r.policy)
	if err != nil {
		return err
	}
	previous := r.goMemory.fit(next.Limits.Memory, r.flags.requestMemory)
	if err := r.gate.SetLimits(next.Limits); err != nil {
		debug.SetMemoryLimit(previous)
		return aboutInput(r.flags.file, err)
	}
	r.flags.warn(messages, next)
	return nil
}
