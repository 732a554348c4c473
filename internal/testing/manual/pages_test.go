package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/testing/command"
)

const root = "../../.."

// tablewire is the path of the built command.
var tablewire string

func TestMain(m *testing.M) {
	command.With(func(path string) {
		tablewire = path
		m.Run()
	})
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// pages returns the text of each page, by its path.
func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	all := map[string]string{}
	for _, path := range append(paths, root+"/README.md") {
		all[path] = read(t, path)
	}
	return all
}

// A block is fenced code.
type block struct{ language, code string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func blocksOf(page string) (blocks []block) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}
	return blocks
}

// matches returns the first group of each match.
func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchorsOf spells a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range matches(`(?m)^#+ (.*)$`, fence.ReplaceAllString(page, "")) {
		anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	linked := map[string]bool{}
	for path, page := range pages(t) {
		for _, link := range matches(`\]\(([^)\s:]+)\)`, fence.ReplaceAllString(page, "")) {
			file, anchor, _ := strings.Cut(link, "#")
			target := filepath.Join(filepath.Dir(path), file)
			if file == "" {
				target = path
			}
			linked[filepath.Clean(target)] = true
			if _, err := os.Stat(target); assert.NoError(t, err, path) && anchor != "" {
				assert.Contains(t, anchorsOf(read(t, target)), anchor, "%s links to %s", path, link)
			}
		}
	}
	for path := range pages(t) {
		assert.True(t, linked[filepath.Clean(path)], "no page links to %s", path)
	}
}

func TestNamedFilesExist(t *testing.T) {
	for path, page := range pages(t) {
		for _, name := range matches("`((?:internal|sched|datatable|transport|cmd|testdata)/[\\w./-]+)`", page) {
			_, err := os.Stat(filepath.Join(root, name))
			assert.NoError(t, err, path)
		}
	}
}
