package main

import (
	"runtime"
	"time"
)

var (
	gigabytesPerSecond = unit{symbol: "GB/s"}
	nanosecondsPerRow  = unit{symbol: "ns/row", lowerIsBetter: true}
)

// A cost is the mean of one job over a turn. Allocation is the whole process's,
// so it counts both ends of a connection.
type cost struct {
	seconds        float64
	cpuSeconds     float64 // zero where the system does not tell
	allocatedBytes float64
	allocations    float64
}

func wallTime(c cost) float64 { return c.seconds }
func cpuTime(c cost) float64  { return c.cpuSeconds }

// repeat does job for one turn. Its first run is not counted: it refills the
// pools that were collected during the other side's turn.
func (p plan) repeat(job func() error) (cost, error) {
	if err := job(); err != nil {
		return cost{}, err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var jobs float64
	var elapsed time.Duration
	cpuBefore := processTime()
	for start := time.Now(); elapsed <= p.turnTime; elapsed = time.Since(start) {
		if err := job(); err != nil {
			return cost{}, err
		}
		jobs++
	}
	cpu := processTime() - cpuBefore
	runtime.ReadMemStats(&after)
	return cost{
		seconds:        elapsed.Seconds() / jobs,
		cpuSeconds:     cpu.Seconds() / jobs,
		allocatedBytes: float64(after.TotalAlloc-before.TotalAlloc) / jobs,
		allocations:    float64(after.Mallocs-before.Mallocs) / jobs,
	}, nil
}

// throughput measures, in [gigabytesPerSecond], a job that moves a payload of the given size.
func (p plan) throughput(payloadBytes int, job func() error) func() (sample, error) {
	return func() (sample, error) {
		c, err := p.repeat(job)
		if err != nil {
			return sample{}, err
		}
		return sample{
			figure: float64(payloadBytes) / 1e9 / c.seconds,
			extras: map[string]float64{"allocated_percent": 100 * c.allocatedBytes / float64(payloadBytes)},
		}, nil
	}
}

// perRow measures, in [nanosecondsPerRow], a job over the given number of rows.
func (p plan) perRow(rows int, job func() error) func() (sample, error) {
	return func() (sample, error) {
		c, err := p.repeat(job)
		return sample{c.seconds * 1e9 / float64(rows), map[string]float64{"allocated_bytes_per_row": c.allocatedBytes / float64(rows)}}, err
	}
}
