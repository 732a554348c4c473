package config_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
)

const docs = "../../../../docs/"

// keysUnder learns the keys below a path from the error for an unknown one. A map of names has the one key NAME.
func keysUnder(path []string) (all []string) {
	document := "{unheard_of: {unheard_of: 1}}"
	for i := range path {
		document = "{" + path[len(path)-1-i] + ": " + document + "}"
	}
	_, err := config.Read(strings.NewReader(document), config.Flags{}, "")
	_, list, found := strings.Cut(err.Error(), "unknown key; use one of ")
	if !found {
		return []string{strings.Join(path, ".")}
	}
	children := strings.Split(list, ", ")
	if strings.Count(err.Error(), "unheard_of") > 1 {
		children = []string{"NAME"}
	}
	for _, child := range children {
		all = append(all, keysUnder(append(path[:len(path):len(path)], child))...)
	}
	return all
}

func TestTheManualListsEveryKey(t *testing.T) {
	page, err := os.ReadFile(docs + "command.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "| Key | Meaning | Default |")
	table, _, _ = strings.Cut(table, "###")
	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(table, -1) {
		listed = append(listed, strings.Split(cell[1], "`, `")...)
	}
	assert.ElementsMatch(t, keysUnder(nil), listed)
}

func TestTheManualsFilesLoad(t *testing.T) {
	paths, err := filepath.Glob(docs + "*.md")
	require.NoError(t, err)
	loaded := 0
	for _, path := range paths {
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```yaml(.*?)```").FindAllStringSubmatch(string(page), -1) {
			settings, err := config.Read(strings.NewReader(block[1]), config.Flags{}, "")
			require.NoError(t, err, path)
			assert.Empty(t, settings.Warnings, path)
			loaded++
		}
	}
	assert.Positive(t, loaded)
}
