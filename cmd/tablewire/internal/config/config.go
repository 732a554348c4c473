// Package config reads the server's YAML file of limits. Users keep these files, so keys
// may be added, but none may be renamed or change its meaning.
//
// An unknown key is refused, so an older release cannot read a file that has a newer key.
//
// Start at [Read], which has a table of the keys with a reader for each. To add a key, add
// a row there or in its section's table. values.go parses single values, and yaml.go walks
// the document so that each error names its line and key.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/units"
	"github.com/tablewire/tablewire/sched/gate"
)

const maxFileBytes = 1 << 20

// Settings are what a file and the flags ask of the gate.
type Settings struct {
	Policy gate.Policy
	Limits gate.Limits
	// Warnings name the lines that are valid but have no effect.
	Warnings []string
}

// Flags win over the file. A zero field was not given.
type Flags struct {
	Permits    int
	Policy     gate.Policy
	Memory     int64
	TimeSlices *bool
}

// Over returns s, with the flags in place of its own values.
func (f Flags) Over(s Settings) Settings {
	s.Policy = cmp.Or(f.Policy, s.Policy, gate.FCFS)
	s.Limits.Permits = cmp.Or(f.Permits, s.Limits.Permits)
	s.Limits.Memory = cmp.Or(f.Memory, s.Limits.Memory)
	// The gate turns time slices off by default once Permits is set, because some handlers
	// count on running alone. The command's handlers do not.
	s.Limits.TimeSlices = cmp.Or(f.TimeSlices, s.Limits.TimeSlices, new(true))
	return s
}

// Read returns a file's settings, under flags. On a reload, running is the
// policy in force, which cannot change. At start it is empty.
func Read(file io.Reader, flags Flags, running gate.Policy) (Settings, error) {
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return Settings{}, err
	case len(text) > maxFileBytes:
		return Settings{}, errors.New("a config file can be at most 1 MiB")
	}
	root, err := parseDocument(text)
	if err != nil {
		return Settings{}, err
	}
	if isNull(root.value) && running != "" { // more likely caught while being saved than meant to lift every limit
		return Settings{}, errors.New("the file is empty; for the defaults, write {}")
	}
	var s Settings
	if isNull(root.value) {
		s.Warnings = append(s.Warnings, "the file is empty, so it sets no limit; for the defaults, write {}")
	}
	keys, err := root.fields(map[string]reader{
		"permits":          scalar(&s.Limits.Permits, ParsePermits),
		"policy":           scalar(&s.Policy, gate.ParsePolicy),
		"memory":           scalar(&s.Limits.Memory, ParseMemory),
		"callback_reserve": optional(&s.Limits.CallbackReserve, between(0, maxCount)),
		"max_waiters":      scalar(&s.Limits.MaxWaiters, between(1, maxRequests)),
		"token_rate":       scalar(&s.Limits.TokenRate, between(1, maxCount)),
		"time_slices":      optional(&s.Limits.TimeSlices, parseBool),
		"max_paused":       scalar(&s.Limits.MaxPaused, between(1, maxCount)),
		"groups":           named(&s.Limits.Groups, checkCharacters, readGroup),
		"min_share":        section(&s.Limits.MinShare, readMinShare),
		"pools":            named(&s.Limits.Pools, checkName, readPool),
		"workers":          section(&s.Limits.Workers, readWorkers),
		"workloads":        section(&s.Limits.Workloads, readWorkloads),
	})
	if err != nil {
		return Settings{}, err
	}
	s = flags.Over(s)
	if hasWeights(s.Limits.Groups) && s.Policy != gate.Fair {
		s.Warnings = append(s.Warnings, keys["groups"].errorf("weights need the policy %s, and have no effect under %s", gate.Fair, s.Policy).Error())
	}
	return s, cmp.Or(checkPolicy(s.Policy, running, keys), checkPoolsFit(s.Limits, keys["pools"]))
}

func checkPoolsFit(limits gate.Limits, pools node) error {
	for _, name := range slices.Sorted(maps.Keys(limits.Pools)) {
		if least := limits.Pools[name].MinRequestMemory; limits.Memory > 0 && least > limits.Memory {
			return pools.errorf("the min_request_memory of %.64q is more than the node's memory, so nothing could run there", name)
		}
	}
	return nil
}

func checkPolicy(policy, running gate.Policy, keys map[string]node) error {
	if running != "" && policy != running {
		err := fmt.Errorf("cannot change from %s to %s without a restart", running, policy)
		if key, ok := keys["policy"]; ok {
			return key.errorf("%w", err)
		}
		return fmt.Errorf("policy is no longer set, and %w", err)
	}
	return nil
}

func exceeds(keys map[string]node, key, bound string) error {
	return keys[key].errorf("is more than %s on line %d", bound, keys[bound].line)
}

func readPool(n node) (p gate.Pool, err error) {
	keys, err := n.fields(map[string]reader{
		"max_running":        optional(&p.MaxRunning, between(0, maxRequests)),
		"max_queued":         optional(&p.MaxQueued, between(0, maxRequests)),
		"max_memory":         optional(&p.MaxMemory, parsePoolMemory),
		"queue_timeout":      optional(&p.QueueTimeout, units.ParseDuration),
		"min_request_memory": scalar(&p.MinRequestMemory, positive(units.ParseSize)),
		"max_request_memory": scalar(&p.MaxRequestMemory, atLeast(minPoolMemory)),
	})
	if err != nil {
		return p, err
	}
	switch {
	case p.MaxRequestMemory > 0 && p.MinRequestMemory > p.MaxRequestMemory:
		return p, exceeds(keys, "min_request_memory", "max_request_memory")
	case p.MaxMemory != nil && *p.MaxMemory > 0 && p.MinRequestMemory > *p.MaxMemory:
		return p, exceeds(keys, "min_request_memory", "max_memory")
	}
	return p, nil
}

func readWorkers(n node) (w gate.Workers, err error) {
	keys, err := n.fields(map[string]reader{
		"count":           scalar(&w.Count, between(1, maxCount)),
		"soft_percent":    scalar(&w.SoftPercent, between(1, 100)),
		"hard_percent":    scalar(&w.HardPercent, between(1, 100)),
		"request_percent": scalar(&w.RequestPercent, between(1, 100)),
		"unlimited":       scalar(&w.Unlimited, parseBool),
	})
	if err == nil && w.HardPercent > 0 && w.SoftPercent > w.HardPercent {
		err = exceeds(keys, "soft_percent", "hard_percent")
	}
	return w, err
}

func readWorkloads(n node) (w gate.Workloads, err error) {
	keys, err := n.fields(map[string]reader{
		"collect":            scalar(&w.Collect, parseBool),
		"enforce":            scalar(&w.Enforce, parseBool),
		"window":             scalar(&w.Window, positive(units.ParseDuration)),
		"secondary_fraction": scalar(&w.SecondaryFraction, parseFraction),
		"budgets":            named(&w.Budgets, checkName, readBudget),
	})
	if err == nil && w.Enforce && !w.Collect {
		err = keys["enforce"].errorf("needs collect: true")
	}
	return w, err
}

func readBudget(n node) (b gate.Budget, err error) {
	_, err = n.fields(map[string]reader{
		"busy_time": scalar(&b.BusyTime, positive(units.ParseDuration)),
		"bytes":     scalar(&b.Bytes, positive(units.ParseSize)),
	})
	return b, err
}
