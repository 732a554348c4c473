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
	permits, reserve, waiters int
	memory                    int64
	pools                     map[string]poolLimits
	workers                   workerLimits
	tokenRate                 int64
	workloads                 Workloads
}

type poolLimits struct {
	running, queued        int
	memory                 int64
	minRequest, maxRequest int64
	timeout                time.Duration
}

type workerLimits struct{ count, soft, hard, perRequest int }

func (l Limits) resolve(config *Config, policy policy, cores int) (r limits, err error) {
	r.permits = cmp.Or(l.Permits, cores)
	r.reserve = valueOr(l.CallbackReserve, max(2, r.permits/20))
	r.waiters = cmp.Or(l.MaxWaiters, 10_000)
	if err := errors.Join(
		checkCount("Permits", l.Permits, maxCount),
		checkCount("CallbackReserve", r.reserve, maxCount),
		checkCount("MaxWaiters", l.MaxWaiters, noCountLimit),
		checkCount("Workers.Count", l.Workers.Count, maxCount),
		checkCount("TokenRate", l.TokenRate, maxCount),
	); err != nil {
		return r, err
	}
	r.memory = byteLimit(cmp.Or(l.Memory, defaultMemory()))
	r.workers = l.Workers.resolve(r.permits, cores)
	r.tokenRate = int64(cmp.Or(l.TokenRate, r.permits+r.workers.count))
	if r.workloads, err = l.Workloads.resolve(config.Policy, cores); err != nil {
		return r, err
	}

	pools := map[string]Pool{DefaultPool: {}}
	hasSecondary := policy.rules(SecondaryPool).secondary
	if hasSecondary {
		pools[SecondaryPool] = Pool{}
	}
	maps.Copy(pools, l.Pools)
	r.pools = make(map[string]poolLimits, len(pools))
	for name, p := range pools {
		if r.pools[name], err = p.resolve(name); err != nil {
			return r, err
		}
	}
	if secondary := r.pools[SecondaryPool]; hasSecondary {
		secondary.running = min(secondary.running, secondarySlots(r.permits))
		r.pools[SecondaryPool] = secondary
	}
	if config.Off {
		return r.lifted(), nil
	}
	return r, nil
}

// lifted returns the limits of a gate that is switched off.
func (l limits) lifted() limits {
	open, _ := Pool{}.resolve(DefaultPool)
	return limits{permits: noCountLimit, memory: noByteLimit, workers: l.workers, pools: map[string]poolLimits{DefaultPool: open}}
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

func (w Workers) resolve(permits, cores int) workerLimits {
	count := cmp.Or(w.Count, 2*permits)
	if w.Unlimited {
		return workerLimits{count, noCountLimit, noCountLimit, count}
	}
	part := func(percent, standard int) int {
		if percent < 1 || percent > 100 {
			percent = standard
		}
		return max(1, count*percent/100)
	}
	soft := part(w.SoftPercent, 30)
	hard := max(soft, part(w.HardPercent, 45))
	return workerLimits{count, soft, hard, min(hard, cores, part(w.RequestPercent, 20))}
}

func (w Workloads) resolve(policy Policy, cores int) (Workloads, error) {
	switch {
	case policy != Workload && (w.Collect || len(w.Budgets) > 0 || w.SecondaryFraction != 0):
		return w, fmt.Errorf("gate: workloads are configured, but the policy is %s and not %s", policy, Workload)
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

func valueOr[T any](value *T, standard T) T {
	if value == nil {
		return standard
	}
	return *value
}
