package main

import (
	"maps"
	"strings"
)

// A bound is a target for one of our extra figures, which must meet it in every case that was measured.
type bound struct {
	extra  string
	limit  float64
	isMost bool
}

func atMost(extra string, limit float64) bound  { return bound{extra, limit, true} }
func atLeast(extra string, limit float64) bound { return bound{extra, limit, false} }

// addCase records an extra figure for one of several cases. Only the JSON form lists them.
func (s *sample) addCase(extra, name string, value float64) { s.extras[extra+"/"+name] = value }

func isCase(extra string) bool { return strings.Contains(extra, "/") }

func (b bound) isWorse(value, than float64) bool {
	return b.isMost && value > than || !b.isMost && value < than
}

// addWorst gives s the bound's figure in its worst case, if it has any, and reports whether that misses.
func (b bound) addWorst(s sample) (missed bool) {
	for name, value := range maps.Clone(s.extras) {
		worst, found := s.extras[b.extra]
		if strings.HasPrefix(name, b.extra+"/") && (!found || b.isWorse(value, worst)) {
			s.extras[b.extra] = value
		}
	}
	worst, found := s.extras[b.extra]
	return !found || b.isWorse(worst, b.limit)
}
