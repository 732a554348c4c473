//go:build unix

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// varying matches the sizes and times in a summary.
var varying = regexp.MustCompile(`\d+ bytes, [\d.]+s`)

// TestTutorial saves each file as the reader would, and runs each session against the server so far.
func TestTutorial(t *testing.T) {
	queries, metrics := freeAddress(t), freeAddress(t)
	page := strings.NewReplacer("127.0.0.1:8098", queries, "127.0.0.1:9100", metrics).Replace(read(t, root+"/docs/tutorial.md"))
	dir, sessions := t.TempDir(), 0
	for _, b := range blocksOf(page) {
		switch b.language {
		case "go":
			require.NoError(t, os.WriteFile(filepath.Join(dir, matches(`^// (\w+\.go)\n`, b.code)[0]), []byte(b.code), 0o600))
		case "console":
			sessions++
			if _, err := exec.LookPath("curl"); err != nil && strings.Contains(b.code, "curl ") {
				t.Skip("the last step needs curl")
			}
			stop := start(t, buildDirectory(t, dir), queries)
			shell := exec.Command("sh", "-c", strings.Join(matches(`(?m)^\$ (.*)$`, b.code), "\n"))
			shell.Env = append(os.Environ(), "PATH="+filepath.Dir(tablewire)+":"+os.Getenv("PATH"), "no_proxy=127.0.0.1")
			got, err := shell.CombinedOutput()
			stop()
			require.NoError(t, err, string(got))
			want := regexp.MustCompile(`(?m)^\$ .*\n`).ReplaceAllString(b.code, "")
			assert.Equal(t, varying.ReplaceAllString(want, ""), varying.ReplaceAllString(string(got), ""))
		}
	}
	assert.Equal(t, 6, sessions)
}
