package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scripted gives its figures in turn, over and over.
func scripted(figures ...float64) side {
	turn := -1
	return side{
		check: func() error { return nil },
		measure: func() (sample, error) {
			turn++
			return sample{figure: figures[turn%len(figures)]}, nil
		},
	}
}

func between(name string, u unit, ours, rival side) comparison {
	return comparison{name: name, unit: u, target: 1, setUp: func(*fixture) (side, side, error) { return ours, rival, nil }}
}

func scriptedComparisons() []comparison {
	wrong, allocating := scripted(1), scripted()
	wrong.check = func() error { return errors.New("a row is missing") }
	allocating.measure = func() (sample, error) { return sample{250, map[string]float64{"allocs": 1}}, nil }
	return []comparison{
		between("bad/check", gigabytesPerSecond, scripted(1), wrong),
		between("bad/figure", gigabytesPerSecond, scripted(0), scripted(1)),
		between("good/rate", gigabytesPerSecond, scripted(100, 2.9, 1), scripted(3)),
		between("good/latency", unit{"ns", true}, allocating, scripted(5000)),
		{name: "aimless", unit: gigabytesPerSecond, target: noTarget, setUp: func(*fixture) (side, side, error) { return scripted(1), scripted(2), nil }},
		{name: "absent", setUp: func(*fixture) (ours, rival side, err error) {
			return ours, rival, fmt.Errorf("%w: no Java", errSkipped)
		}},
	}
}

func TestCommand(t *testing.T) {
	const rate = `{"name":"good/rate","ours":2.90,"rival":3.00,"unit":"GB/s","speedup":0.967}` + "\n"
	for _, tc := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"-json -run rate", 0, rate, ""},
		{"-json -run latency", 0, `{"name":"good/latency","ours":250,"rival":5000,"unit":"ns","speedup":20.0,"ours_extras":{"allocs":1.00}}` + "\n", ""},
		{"-run good", 0, "" +
			"NAME               OURS      RIVAL  UNIT     SPEEDUP  TARGET       ALSO (OURS, RIVAL)\n" +
			"good/rate          2.90       3.00  GB/s       0.967  1 MISSED\n" +
			"good/latency        250       5000  ns          20.0  1 met        allocs 1.00\n", ""},
		{"-run aimless", 0, "" +
			"NAME          OURS      RIVAL  UNIT     SPEEDUP  TARGET       ALSO (OURS, RIVAL)\n" +
			"aimless       1.00       2.00  GB/s       0.500  none\n", ""},
		{"-json -run check|rate", 1, rate, "bad/check: checking rival: a row is missing"},
		{"-run figure", 1, "", "measuring ours: got the figure 0"},
		{"-run absent", 0, "", "absent: skipped: no Java"},
		{"-run nothing", 2, "", `-run "nothing" matches none of bad/check, `},
		{"-run (", 2, "", "missing closing )"},
		{"-rounds 0", 2, "", "at least 1"},
		{"good", 2, "", `unexpected argument "good"`},
	} {
		t.Run(tc.args, func(t *testing.T) {
			var stdout, stderr strings.Builder
			assert.Equal(t, tc.status, run(strings.Fields(tc.args), scriptedComparisons(), &stdout, &stderr))
			assert.Equal(t, tc.stdout, stdout.String())
			assert.Contains(t, stderr.String(), tc.stderr)
		})
	}
}

func TestSidesAreCheckedAndThenTakeTurns(t *testing.T) {
	var events []string
	recording := func(name string) side {
		return side{
			check: func() error {
				events = append(events, "check "+name)
				return nil
			},
			measure: func() (sample, error) {
				events = append(events, name)
				return sample{figure: 1}, nil
			},
		}
	}
	_, err := between("turns", gigabytesPerSecond, recording("ours"), recording("rival")).run(t.Context(), plan{rounds: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"check ours", "check rival", "ours", "rival", "rival", "ours"}, events)
}
