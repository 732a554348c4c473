package manual

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const flagPattern = `(?:^|[\s` + "`" + `])(--[a-z][a-z-]+)`

// otherPrograms matches the commands whose flags are not ours.
var otherPrograms = regexp.MustCompile(`(?m)^\W*(etcd|curl) .*$|\bcurl --[a-z-]+|--add-opens`)

func TestFlagsAreThoseOfTheCommand(t *testing.T) {
	var actual []string
	for _, subcommand := range []string{"serve", "query", "inspect", "encode", "demo", "--help"} {
		help, err := exec.Command(tablewire, subcommand, "--help").Output()
		require.NoError(t, err)
		actual = append(actual, matches(`(?m)^\s+(?:-\w, )?(--[a-z-]+)`, string(help))...)
	}
	manual := otherPrograms.ReplaceAllString(strings.Join(slices.Collect(maps.Values(pages(t))), "\n"), "")
	described := matches(flagPattern, manual)
	assert.Empty(t, missing(described, actual), "flags that the command lacks")
	assert.Empty(t, missing(actual, described), "flags that the manual lacks")
}

// missing returns those of wanted that are not in have.
func missing(wanted, have []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(have, name) })
}
