package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
)

func TestAColonWithoutItsSpaceIsBlamedOnItsOwnLine(t *testing.T) {
	for text, want := range map[string]string{
		"permits:8":                                        `line 1: want a plain space after the colon, at "permits:8"`,
		"pools:\n  a:\n    max_running:4":                  `line 3: pools.a: want a plain space after the colon, at "max_running:4"`,
		"pools:\n  a: {max_running:4}":                     "line 2: pools.a.max_running:4: want a plain space after the colon",
		"permits:8\npolicy: fcfs\n":                        `line 1: not valid YAML: want a plain space after the colon, at "permits:8"`,
		"# pasted\npermits:\u00a08\n\npolicy: fcfs\n":      `line 2: not valid YAML: want a plain space after the colon, at "permits:\u00a08"`,
		"pools:\n  a:b:\n    max_running: 1\n\tpermits: 1": "line 4: not valid YAML: found",
	} {
		for _, form := range savedForms(text) {
			_, err := config.Read(strings.NewReader(form), config.Flags{}, "")
			assert.ErrorContains(t, err, want)
		}
	}
}
