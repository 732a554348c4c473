package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/sched"
)

const (
	lowClients  = 4
	warmUp      = 200 * time.Millisecond
	probingTime = 800 * time.Millisecond
)

func latencyComparisons() (all []comparison) {
	rivals := map[node.Transport]node.Transport{node.TCP: node.Stock, node.GRPC: node.Stock, node.Flight: node.StockFlight, node.HTTP: node.StockHTTP}
	for _, over := range []node.Transport{node.TCP, node.GRPC, node.Flight, node.HTTP} {
		all = append(all, comparison{
			name: "latency/" + string(over), unit: milliseconds, mostRounds: loadRounds,
			bounds: []bound{atMost("median_round_trips", 5), atMost("p99_round_trips", 25), atLeast("low_kept", 0.9), atLeast("low_kept_beside_spinner", 0.9)},
			setUp: func(f *fixture) (ours, rival side, err error) {
				return latencySide(f, over), latencySide(f, rivals[over]), nil
			},
		})
	}
	return all
}

// A lowLoad is one case of what runs beside the High requests.
type lowLoad struct {
	processors int
	rowTime    time.Duration
	stream     bool
	spinner    bool
}

func lowLoads() (all []lowLoad) {
	for _, processors := range []int{1, 0} {
		for _, rowTime := range []time.Duration{10 * time.Nanosecond, 10 * time.Microsecond} {
			all = append(all, lowLoad{processors, rowTime, true, false}, lowLoad{processors, rowTime, false, false})
		}
		all = append(all, lowLoad{processors, time.Microsecond, true, true})
	}
	return all
}

func (l lowLoad) String() string {
	shape := map[bool]string{true: "stream", false: "whole"}[l.stream]
	return fmt.Sprintf("%s/%s/%dns", processorsName(l.processors), shape, l.rowTime.Nanoseconds())
}

func processorsName(processors int) string {
	if processors == 1 {
		return "one"
	}
	return "all"
}

// calls makes a whole response take 200 ms, or 32 MiB if that is less.
func (l lowLoad) calls(p plan, unsliced bool) []node.Call {
	job := node.Job{Name: "low", Rows: node.Endless, Steps: node.StepsFor(l.rowTime), Unsliced: unsliced}
	if !l.stream {
		job.Rows = min(int64(p.span(200*time.Millisecond)/l.rowTime), int64(32<<20/node.RowBytes/p.shrink))
	}
	return slices.Repeat([]node.Call{{Job: job, Priority: sched.Low, Stream: l.stream}}, lowClients)
}

// latencySide's figure is High's median in the worst case.
func latencySide(f *fixture, over node.Transport) side {
	return side{check: f.checkNode(node.Config{Transport: over}), measure: func() (sample, error) {
		s := sample{extras: map[string]float64{}}
		for i, load := range lowLoads() {
			// A shrunk run is a test, for which every third load still covers each kind.
			if f.shrink > 1 && i%3 != 0 || load.spinner && over.IsStock() {
				continue
			}
			if err := load.measure(f, over, &s); err != nil {
				return s, fmt.Errorf("%v: %w", load, err)
			}
		}
		return s, nil
	}}
}

func (l lowLoad) measure(f *fixture, over node.Transport, s *sample) error {
	config := node.Config{Transport: over, Processors: l.processors, Spinner: l.spinner}
	keptName := "low_kept_beside_spinner"
	if !l.spinner { // which delays everything in a Go program
		keptName = "low_kept"
		err := f.withNode(config, func(t *trial) error { return l.measureHigh(t, s) })
		if err != nil || over.IsStock() {
			return err
		}
	}
	kept, err := l.kept(f, config)
	s.addCase(keptName, l.String(), kept)
	return err
}

func (l lowLoad) measureHigh(t *trial, s *sample) error {
	high := node.SmallCall(sched.High, "")
	idle, err := t.probe(high, warmUp, probeInterval)
	if err != nil {
		return err
	}
	var loaded node.Latencies
	err = t.beside(l.calls(t.plan, false), warmUp, func() (err error) {
		loaded, err = t.probe(high, probingTime, probeInterval)
		return err
	})
	if err != nil {
		return err
	}
	median, p99, trip := loaded.Percentile(50), loaded.Percentile(99), float64(idle.Percentile(50))
	s.figure = max(s.figure, inMilliseconds(median))
	s.addCase("idle_ms", l.String(), inMilliseconds(idle.Percentile(50)))
	s.addCase("median_round_trips", l.String(), float64(median)/trip)
	s.addCase("p99_round_trips", l.String(), float64(p99)/trip)
	return nil
}

// kept returns Low's rate with time slices, as a part of that without them. They are off in the
// gate too, which would otherwise take handlers that reach no checks for blocked, and run more of them.
func (l lowLoad) kept(f *fixture, config node.Config) (float64, error) {
	sums := map[bool]float64{}
	for _, sliced := range []bool{true, false, false, true} { // so that a drift in the machine's speed favours neither
		config.Limits.TimeSlices = &sliced
		err := f.withNode(config, func(t *trial) error {
			rate, err := l.rate(t, !sliced)
			sums[sliced] += rate
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return ratio(sums[true], sums[false]), nil
}

// rate returns Low's rows a second, beside High requests.
func (l lowLoad) rate(t *trial, unsliced bool) (rate float64, err error) {
	length := probingTime / 2
	// Beside a spinner, Low runs in turns of 10 to 20 ms, too few of which would fit. With slow rows, a server
	// that does not give way answers the last probe half a second late, and Low has that time with no new ones.
	if l.rowTime >= time.Microsecond {
		length *= 4
	}
	err = t.beside(l.calls(t.plan, unsliced), warmUp, func() error {
		rates, err := t.rates(func() error {
			// These are few enough to fit in the queue of a server that does not give way.
			_, err := t.probe(node.SmallCall(sched.High, ""), length, 5*probeInterval)
			return err
		})
		rate = rates["low"]
		return err
	})
	return rate, err
}
