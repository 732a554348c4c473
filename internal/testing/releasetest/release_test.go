//go:build integration && unix

package releasetest

import (
	"bufio"
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// releases are the commits whose programs must keep working with ours.
var releases = []string{"030c3d4"}

const root = "../../.."

func run(t *testing.T, dir, program string, args ...string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func build(t *testing.T, source string) (program string) {
	program = filepath.Join(t.TempDir(), "tablewire")
	run(t, source, "go", "build", "-o", program, "./cmd/tablewire")
	return program
}

func checkOut(t *testing.T, commit string) (source string) {
	source = t.TempDir()
	run(t, root, "git", "archive", "-o", filepath.Join(source, "source.tar"), commit)
	run(t, source, "tar", "-xf", "source.tar")
	return source
}

var urlPattern = regexp.MustCompile(`(tcp|grpc)://[0-9.:]+`)

// serve returns the URLs of a server's three transports.
func serve(t *testing.T, program string) (urls []string) {
	const loopback = "127.0.0.1:0"
	cmd := exec.CommandContext(t.Context(), program, "serve", "--synthetic", "--tcp", loopback, "--gnet", loopback, "--grpc", loopback)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(out); len(urls) < 3; {
		require.True(t, lines.Scan(), "the server ended")
		urls = append(urls, urlPattern.FindAllString(lines.Text(), -1)...)
	}
	return urls
}

func query(t *testing.T, program string, args ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, append([]string{"query"}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	err = cmd.Run()
	return out.String(), errs.String(), err
}

func TestClientsAndServersOfEachReleaseUnderstandOurs(t *testing.T) {
	ours := build(t, root)
	for _, release := range releases {
		theirs := build(t, checkOut(t, release))
		want, _, err := query(t, theirs, serve(t, theirs)[0], "mixed 30000", "--no-stream")
		require.NoError(t, err)
		require.Greater(t, strings.Count(want, "\n"), 30_000)

		t.Run("our client and "+release, func(t *testing.T) { checkPair(t, ours, theirs, want) })
		t.Run("our pings and "+release, func(t *testing.T) {
			for _, url := range serve(t, theirs) {
				got, stderr, err := query(t, ours, url, url, "mixed 30000", "--no-stream")
				require.NoError(t, err, stderr)
				assert.True(t, got == want, "%s: the rows differ", url)
			}
		})
		t.Run("our server and "+release, func(t *testing.T) { checkPair(t, theirs, ours, want) })
		t.Run(release+" refuses parameters", func(t *testing.T) {
			for _, url := range serve(t, theirs) {
				_, stderr, err := query(t, ours, url, "mixed 1", "--param", ":int=1")
				require.Error(t, err)
				assert.Contains(t, stderr, `bad_request: payloadType is "boundQuery"`, url)
			}
		})
	}
}

func checkPair(t *testing.T, client, server, want string) {
	for _, url := range serve(t, server) {
		for _, form := range []string{"--no-stream", "--no-stream=false"} {
			got, stderr, err := query(t, client, url, "mixed 30000", form, "--priority", "low", "--group", "g", "--timeout", "1m")
			require.NoError(t, err, stderr)
			assert.True(t, got == want, "%s %s: the rows differ", url, form)

			for reason, args := range map[string][]string{
				"bad_request": {"nonsense"},
				"rejected":    {"mixed 1", "--pool", "unknown"},
				"too_large":   {"mixed 30000", "--max-response-size", "1KiB"},
			} {
				_, stderr, err := query(t, client, append([]string{url, form}, args...)...)
				require.Error(t, err)
				assert.Contains(t, stderr, reason, "%s %s", url, form)
			}
		}
	}
}
