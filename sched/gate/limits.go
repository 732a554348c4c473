package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"time"
)

const (
	// These stand for "no limit", and leave room to add and multiply without overflow.
	noCountLimit       = 1 << 30
	noByteLimit  int64 = 1 << 59

	maxCount    = 1 << 20
	minEstimate = 16 << 10 // one page
)

// limits is Limits, checked and with the defaults filled in.
type limits struct {
	permits, reserve, waiters, paused int
	timeSlices                        bool
	memory                            int64
	pools                             map[string]poolLimits
	weights                           map[string]int
	minShare                          [bands]float64
	workloads                         Workloads

	// configured holds the values as the user gave them. derive works out the fields below
	// from them.
	configured struct {
		permits, tokenRate int
		workers            Workers
	}
	pullWorkers int // in a Queue that has had any
	workers     workerLimits
	tokenRate   int64
}

// followsWorkers reports whether a Queue's worker limits are left to follow its workers.
func (l *limits) followsWorkers() bool {
	return l.configured.permits == 0 && l.configured.workers.Count == 0
}

// executors returns how many requests can run at once.
func (l *limits) executors() int { return cmp.Or(l.configured.permits, l.pullWorkers, l.permits) }

func (l *limits) derive(cores int) {
	l.workers = l.configured.workers.resolve(l.executors(), cores)
	l.tokenRate = int64(cmp.Or(l.configured.tokenRate, l.executors()+l.workers.count))
	if l.followsWorkers() {
		l.workers.count = max(l.workers.count, 2*cores) // a lone worker may still fan out over the cores
	}
}

type poolLimits struct {
	running, queued        int
	memory                 int64
	minRequest, maxRequest int64
	timeout                time.Duration
}

func (l Limits) resolve(config *Config, policy policy, cores int) (r limits, err error) {
	r.permits = cmp.Or(l.Permits, cores)
	r.reserve = valueOr(l.CallbackReserve, max(2, r.permits/20))
	r.waiters = cmp.Or(l.MaxWaiters, 10_000)
	if err := errors.Join(
		checkCount("Permits", l.Permits, maxCount),
		checkCount("CallbackReserve", r.reserve, maxCount),
		checkCount("MaxWaiters", l.MaxWaiters, noCountLimit),
		checkCount("MaxPaused", l.MaxPaused, maxCount),
		checkCount("Workers.Count", l.Workers.Count, maxCount),
		checkCount("TokenRate", l.TokenRate, maxCount),
	); err != nil {
		return r, err
	}
	r.memory = byteLimit(cmp.Or(l.Memory, defaultMemory()))
	r.paused = cmp.Or(l.MaxPaused, max(64, 4*r.permits))
	r.timeSlices = valueOr(l.TimeSlices, l.Permits == 0 || config.Policy == Fair)
	r.configured.permits, r.configured.tokenRate, r.configured.workers = l.Permits, l.TokenRate, l.Workers
	r.weights, err = resolveWeights(l.Groups)
	if err != nil {
		return r, err
	}
	r.minShare, err = resolveMinShare(l.MinShare)
	if err != nil {
		return r, err
	}
	r.workloads, err = l.Workloads.resolve(cores)
	if err != nil {
		return r, err
	}

	pools := map[string]Pool{DefaultPool: {}}
	if policy.rules(SecondaryPool).secondary {
		pools[SecondaryPool] = Pool{}
	}
	maps.Copy(pools, l.Pools)
	r.pools = make(map[string]poolLimits, len(pools))
	for name, p := range pools {
		r.pools[name], err = p.resolve(name)
		if err != nil {
			return r, err
		}
	}
	if config.Off {
		return r.unlimited(), nil
	}
	return r, nil
}

// unlimited returns the limits of a gate that is switched off.
func (l limits) unlimited() limits {
	open, _ := Pool{}.resolve(DefaultPool)
	unlimited := limits{permits: noCountLimit, memory: noByteLimit, weights: l.weights, pools: map[string]poolLimits{DefaultPool: open}}
	unlimited.configured.permits, unlimited.configured.workers = l.permits, l.configured.workers
	return unlimited
}

const maxWeight = 10_000

func resolveWeights(groups map[string]GroupLimits) (map[string]int, error) {
	weights := make(map[string]int, len(groups))
	for name, group := range groups {
		if name == "" {
			return nil, errors.New("gate: a group has no name; requests that name none have weight 1")
		}
		if err := checkCount(fmt.Sprintf("the weight of group %q", name), group.Weight, maxWeight); err != nil {
			return nil, err
		}
		weights[name] = cmp.Or(group.Weight, 1)
	}
	return weights, nil
}

func resolveMinShare(shares map[Priority]float64) (parts [bands]float64, _ error) {
	for priority, part := range shares {
		switch {
		case priority != Normal && priority != Low:
			return parts, fmt.Errorf("gate: a minimum share is for normal or low, not for %v", priority)
		case !(0 <= part && part < 1):
			return parts, fmt.Errorf("gate: the minimum share of %v is %v, and must be at least 0 and less than 1", priority, part)
		}
		parts[priority.band()] = part
	}
	if sum := shares[Normal] + shares[Low]; sum >= 1 {
		return parts, fmt.Errorf("gate: the minimum shares add up to %.4g, and must leave some time for high", sum)
	}
	return parts, nil
}

func (p Pool) resolve(name string) (poolLimits, error) {
	r := poolLimits{
		running:    min(valueOr(p.MaxRunning, -1), noCountLimit),
		queued:     max(0, valueOr(p.MaxQueued, 200)),
		memory:     byteLimit(valueOr(p.MaxMemory, -1)),
		minRequest: p.MinRequestMemory,
		maxRequest: byteLimit(cmp.Or(p.MaxRequestMemory, -1)),
		timeout:    valueOr(p.QueueTimeout, time.Minute),
	}
	if r.running < 0 {
		r.running = noCountLimit
	}
	switch {
	case name == "":
		return r, fmt.Errorf("gate: a pool has no name; requests that name none use %q", DefaultPool)
	case p.MinRequestMemory < 0 || p.MaxRequestMemory < 0:
		return r, fmt.Errorf("gate: pool %q: the memory of a request cannot be negative", name)
	case r.minRequest > r.maxRequest:
		return r, fmt.Errorf("gate: pool %q: the minimum memory of a request, %d, is above the maximum, %d", name, r.minRequest, r.maxRequest)
	}
	return r, nil
}

func (w Workloads) resolve(cores int) (Workloads, error) {
	switch {
	case w.Enforce && !w.Collect:
		return w, errors.New("gate: workload budgets cannot be enforced unless usage is collected")
	case w.Window < 0:
		return w, fmt.Errorf("gate: the workload window is %v, and cannot be negative", w.Window)
	case !(0 <= w.SecondaryFraction && w.SecondaryFraction <= 1):
		return w, fmt.Errorf("gate: the secondary fraction is %v, and must be from 0 to 1", w.SecondaryFraction)
	}
	w.Window = cmp.Or(w.Window, time.Minute)
	budgets := make(map[string]Budget, len(w.Budgets)+1)
	if w.SecondaryFraction > 0 {
		busy := min(w.SecondaryFraction*float64(w.Window)*float64(cores), math.MaxInt64/2)
		budgets[SecondaryWorkload] = Budget{BusyTime: max(1, time.Duration(busy))}
	}
	for name, b := range w.Budgets {
		if name == "" || b.BusyTime < 0 || b.Bytes < 0 {
			return w, fmt.Errorf("gate: workload %q: a budget needs a name, and cannot be negative", name)
		}
		budgets[name] = b
	}
	w.Budgets = budgets
	return w, nil
}

func checkCount(name string, value, most int) error {
	if value < 0 || value > most {
		return fmt.Errorf("gate: %s is %d, and must be from 0 to %d", name, value, most)
	}
	return nil
}

func byteLimit(bytes int64) int64 {
	if bytes < 0 {
		return noByteLimit
	}
	return min(bytes, noByteLimit)
}

func defaultMemory() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return max(1, limit/2)
	}
	return 4 << 30
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
