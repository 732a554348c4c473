package cli

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

// reloadable returns a gate under the flags, and what reloads it from a file's text.
func reloadable(t *testing.T, args ...string) (*gate.Gate, func(text string) error) {
	original := debug.SetMemoryLimit(6 << 30)
	t.Cleanup(func() { debug.SetMemoryLimit(original) })
	r := reloader{goMemory: currentGoMemory()}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	r.flags.register(flags)
	require.NoError(t, flags.Parse(args))
	start, err := r.flags.load()
	require.NoError(t, err)
	r.policy, r.flags.file = start.Policy, filepath.Join(t.TempDir(), "limits.yaml")
	r.gate, err = gate.New(gate.Config{Policy: start.Policy, Limits: start.Limits})
	require.NoError(t, err)
	return r.gate, func(text string) error {
		require.NoError(t, os.WriteFile(r.flags.file, []byte(text), 0o600))
		return r.reload(io.Discard)
	}
}

func TestFlagsWinAfterAReload(t *testing.T) {
	g, reload := reloadable(t, "--permits=3", "--policy=TokenBucket", "--memory=64MiB")
	require.NoError(t, reload("{permits: 9, policy: round_robin, memory: 1GiB, callback_reserve: 7}"))
	stats := g.Stats()
	assert.Equal(t, gate.PermitStats{Limit: 3, CallbackReserve: 7}, stats.Permits)
	assert.Equal(t, gate.TokenBucket, stats.Policy)
	assert.EqualValues(t, 64<<20, stats.Memory.LimitBytes)
	assert.EqualValues(t, 192<<20, currentGoMemory())
}

func TestMemoryLimitsDoNotFeedEachOther(t *testing.T) {
	g, reload := reloadable(t)
	limits := func() [2]int64 { return [2]int64{g.Stats().Memory.LimitBytes, int64(currentGoMemory())} }
	for range 2 {
		require.NoError(t, reload("memory: 1GiB"))
		assert.Equal(t, [2]int64{1 << 30, 1536 << 20}, limits())
		require.Error(t, reload("{memory: 2GiB, policy: workload}"))
		assert.Equal(t, [2]int64{1 << 30, 1536 << 20}, limits())
		require.NoError(t, reload("{}"))
		assert.Equal(t, [2]int64{3 << 30, 6 << 30}, limits())
	}
	require.NoError(t, reload("memory: 9223372036854775807"))
	assert.EqualValues(t, int64(math.MaxInt64), currentGoMemory())
}

func TestRequestMemoryFitsInGosLimit(t *testing.T) {
	for budget, want := range map[int64]int64{0: 256 << 20, 1 << 20: 64 << 20, 512 << 20: 128 << 20, 8 << 30: 256 << 20} {
		assert.Equal(t, want, new(limitFlags).requestLimit(budget))
	}
	_, reload := reloadable(t, "--request-memory=1GiB")
	require.NoError(t, reload("memory: 64MiB"))
	assert.EqualValues(t, 1<<30+192<<20, currentGoMemory())
}

func TestTimeSlicesAreOnUnlessTurnedOff(t *testing.T) {
	for _, c := range []struct {
		flag, file string
		want       bool
	}{
		{"--permits=1", "{}", true},
		{"--permits=1", "time_slices: false", false},
		{"--time-slices", "time_slices: false", true},
		{"--time-slices=false", "time_slices: true", false},
	} {
		var l limitFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		l.register(flags)
		require.NoError(t, flags.Parse([]string{c.flag}))
		l.file = filepath.Join(t.TempDir(), "limits.yaml")
		require.NoError(t, os.WriteFile(l.file, []byte(c.file), 0o600))
		got, err := l.load()
		require.NoError(t, err)
		assert.Equal(t, &c.want, got.Limits.TimeSlices, c)
	}
}

func TestAReloadChangesWeightsAndWarnsOfIgnoredOnes(t *testing.T) {
	g, err := gate.New(gate.Config{})
	require.NoError(t, err)
	r := reloader{flags: limitFlags{file: filepath.Join(t.TempDir(), "limits.yaml")}, policy: gate.FCFS, gate: g, goMemory: currentGoMemory()}
	require.NoError(t, os.WriteFile(r.flags.file, []byte("groups: {acme: {weight: 7}}"), 0o600))
	var messages strings.Builder
	require.NoError(t, r.reload(&messages))
	assert.Contains(t, g.Stats().ByGroup, gate.GroupStats{Name: "acme", Weight: 7})
	assert.Regexp(t, `^warning: .*limits.yaml: line 1: groups: weights need the policy fair`, messages.String())
}
