package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
	"github.com/tablewire/tablewire/sched/gate"
)

func savedForms(text string) []string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{text, windows, "\ufeff" + text, "\ufeff" + windows}
}

func TestEveryKey(t *testing.T) {
	text, err := os.ReadFile("testdata/every-key.yaml")
	require.NoError(t, err)
	want := config.Settings{Policy: gate.Workload, Limits: gate.Limits{
		Permits: 8, Memory: 1 << 30, CallbackReserve: new(0), MaxWaiters: 500, TokenRate: 12, TimeSlices: new(true),
		Pools: map[string]gate.Pool{
			"default": {MaxRunning: new(4), MaxQueued: new(200), MaxMemory: new(int64(512 << 20)), QueueTimeout: new(time.Minute)},
			"café":    {MinRequestMemory: 1 << 20, MaxRequestMemory: 1_500_000_000},
			"open":    {},
		},
		Workers: gate.Workers{Count: 16, SoftPercent: 25, HardPercent: 50, RequestPercent: 10, Unlimited: true},
		Workloads: gate.Workloads{
			Collect: true, Enforce: true, Window: 30 * time.Second, SecondaryFraction: 0.25,
			Budgets: map[string]gate.Budget{"reports": {BusyTime: 5 * time.Second, Bytes: 2 << 30}},
		},
	}}
	for _, form := range savedForms(string(text)) {
		got, err := config.Read(strings.NewReader(form), config.Flags{}, "")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestTheGateTakesTheLargestCounts(t *testing.T) {
	const text = "{permits: 1048576, callback_reserve: 1048576, max_waiters: 1073741824, token_rate: 1048576, workers: {count: 1048576}}"
	got, err := config.Read(strings.NewReader(text), config.Flags{}, "")
	require.NoError(t, err)
	_, err = gate.New(gate.Config{Limits: got.Limits})
	assert.NoError(t, err)
}

func TestNoSettings(t *testing.T) {
	for _, text := range []string{"", "{}", "# permits: 2\n", "---\n"} {
		got, err := config.Read(strings.NewReader(text), config.Flags{}, "")
		require.NoError(t, err, text)
		assert.Equal(t, gate.FCFS, got.Policy)
		assert.Equal(t, gate.Limits{TimeSlices: new(true)}, got.Limits)
		assert.Equal(t, text != "{}", len(got.Warnings) == 1, "%q warns of %q", text, got.Warnings)
	}
}

func TestAReloadNeedsADocument(t *testing.T) {
	for _, text := range []string{"", "\n", "# limits\n", "---\n"} {
		for _, form := range savedForms(text) {
			_, err := config.Read(strings.NewReader(form), config.Flags{}, gate.FCFS)
			assert.ErrorContains(t, err, "the file is empty", "%q", form)
		}
	}
	_, err := config.Read(strings.NewReader("{}"), config.Flags{}, gate.FCFS)
	assert.NoError(t, err)
}

func TestUnusualNamesNeedQuotes(t *testing.T) {
	for name, cause := range map[string]string{
		"batch\u00a0": "U+00A0",
		"\u200bbatch": "U+200B",
		"“batch”":     "U+201C",
		"batch:4":     "':'",
		"Default":     "the built-in name is default",
	} {
		for _, layout := range []string{"pools:\n  %s: {}", "policy: workload\nworkloads: {budgets: {%s: {}}}"} {
			_, err := config.Read(strings.NewReader(fmt.Sprintf(layout, name)), config.Flags{}, "")
			assert.ErrorContains(t, err, "line 2")
			assert.ErrorContains(t, err, cause)
		}
		got, err := config.Read(strings.NewReader("pools: {'"+name+"': {}}"), config.Flags{}, "")
		require.NoError(t, err)
		assert.Contains(t, got.Limits.Pools, name)
	}
}

func TestBadFiles(t *testing.T) {
	for text, message := range map[string]string{
		"# limits\n\npermit: 2":                 "line 3: permit: unknown key; use one of callback_reserve,",
		"pools:\n  a:\n    maxRunning: 1":       "line 3: pools.a.maxRunning: unknown key",
		"permits: 1\npermits: 2":                "line 2: permits: already set on line 1",
		"pools:\n  a:\n  'a':":                  "line 3: pools.a: already set on line 2",
		"permits: 0":                            `line 1: permits: "0": want a whole number from 1 to`,
		"permits: 1.5":                          "line 1: permits",
		"permits: 1048577":                      "line 1: permits",
		"permits:":                              "line 1: permits: want one value",
		"permits: [1]":                          "line 1: permits: want one value",
		"permits 8":                             "line 1: want keys and values",
		"memory: 0":                             "want at least 1MiB",
		"memory: 256":                           "want at least 1MiB; a size with no unit is in bytes",
		"pools: {a: {max_memory: 512}}":         "want at least 128KiB",
		"pools: {a: {max_request_memory: 512}}": "want at least 128KiB",
		"\nmemory: 1G":                          `line 2: memory: "1G": want a size`,
		"policy: fifo":                          "line 1: policy",
		"pools: [a]":                            "line 1: pools: want keys and values",
		"pools:\n  '': {}":                      "line 2: pools: want a name",
		"pools:\n  a: {queue_timeout: 60}":      "line 2: pools.a.queue_timeout",
		"pools:\n  a: {max_running: -1}":        "line 2: pools.a.max_running",
		"pools:\n  a: &a {}\n  b: *a":           "line 3: pools.b: aliases",
		"pools:\n\ta: {}":                       `line 2: not valid YAML: found character that cannot start any token, at "\ta: {}"`,
		"permits: 1\n# caf\xe9\nmemory: 1":      "line 2: not UTF-8",
		"a: b: c":                               "line 1: not valid YAML",
		"permits: 1\npools:\n  a: {}\n b: {}\nmemory: 1":                           "line 4: not valid YAML",
		"permits: 1\nmemory: *x\npolicy: fcfs":                                     "line 2: not valid YAML",
		"permits: 1\nmemory:1GiB\npolicy: fcfs\n":                                  "line 2: not valid YAML",
		"workers:\n  soft_percent: 60\n  hard_percent: 50":                         "line 2: workers.soft_percent: is more than hard_percent on line 3",
		"memory: 1MiB\npools: {a: {min_request_memory: 2MiB}}":                     `line 2: pools: the min_request_memory of "a" is more than the node's memory`,
		"workers:\n  soft_percent: 101":                                            "line 2: workers.soft_percent",
		"workloads: {secondary_fraction: nan}":                                     "line 1: workloads.secondary_fraction",
		"workloads:\n  enforce: true":                                              "line 2: workloads.enforce: needs collect",
		"groups:\n  a: {weight: 0}":                                                `line 2: groups.a.weight: "0": want a whole number from 1 to 10000`,
		"groups:\n  a: 7":                                                          "line 2: groups.a: want keys and values",
		"groups:\n  '': {weight: 2}":                                               "line 2: groups: want a name",
		"groups:\n  a\u200b: {}":                                                   "U+200B",
		"min_share:\n  high: 0.1":                                                  "line 2: min_share.high: unknown key; use one of low, normal",
		"min_share:\n  low: 20%":                                                   `line 2: min_share.low: "20%": want a number above 0 and below 1`,
		"min_share:\n  low: nan":                                                   "line 2: min_share.low",
		"\nmin_share: {low: 0.5, normal: 0.5}":                                     "line 2: min_share: normal and low add up to 1;",
		"time_slices: off":                                                         `line 1: time_slices: "off": want true or false`,
		"max_paused: 0":                                                            "line 1: max_paused",
		"permits: 1\n---\npermits: 2":                                              "line 2: a second document",
		"pools:\n  a:\n    min_request_memory: 2MiB\n    max_request_memory: 1MiB": "line 3: pools.a.min_request_memory: is more than max_request_memory on line 4",
		"pools:\n  a:\n    max_memory: 1MiB\n    min_request_memory: 2MiB":         "line 4: pools.a.min_request_memory: is more than max_memory on line 3",
		strings.Repeat("#", 1<<20+1):                                               "at most 1 MiB",
	} {
		for _, form := range savedForms(text) {
			_, err := config.Read(strings.NewReader(form), config.Flags{}, "")
			assert.ErrorContains(t, err, message, "%.80q", form)
		}
	}
}

func TestTenants(t *testing.T) {
	text, err := os.ReadFile("testdata/tenants.yaml")
	require.NoError(t, err)
	got, err := config.Read(strings.NewReader(string(text)), config.Flags{}, "")
	require.NoError(t, err)
	assert.Equal(t, config.Settings{Policy: gate.Fair, Limits: gate.Limits{
		TimeSlices: new(false), MaxPaused: 16,
		Groups:    map[string]gate.GroupLimits{"acme": {Weight: 7}, "café": {Weight: 10_000}, "Default": {}},
		MinShare:  map[gate.Priority]float64{gate.Low: 0.2, gate.Normal: 0.3},
		Workloads: gate.Workloads{Collect: true},
	}}, got)
}

func TestOnlyIgnoredWeightsAreWarnedOf(t *testing.T) {
	warnings := func(text string, policy gate.Policy) []string {
		got, err := config.Read(strings.NewReader(text), config.Flags{Policy: policy}, "")
		require.NoError(t, err)
		return got.Warnings
	}
	const weighted = "policy: fair\ngroups: {a: {weight: 2}}"
	assert.Equal(t, []string{"line 2: groups: weights need the policy fair, and have no effect under fcfs"}, warnings(weighted, gate.FCFS))
	assert.Empty(t, warnings(weighted, ""))
	assert.Empty(t, warnings("groups: {a: {}}", gate.FCFS), "a name alone asks for statistics")
}
