package config_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/config"
	"github.com/tablewire/tablewire/sched/gate"
)

var namesALine = regexp.MustCompile(`^line [1-9]\d*: `)

// FuzzRead checks that a file is refused with its line, or gives limits that the
// gate takes, and the same ones however the file is saved.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"testdata/every-key.yaml", "testdata/tenants.yaml"} {
		text, err := os.ReadFile(name)
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Add("---\npermits: '8' # eight\npools: {default: {max_running: 4, queue_timeout: 1m}}\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := config.Read(strings.NewReader(text), config.Flags{}, "")
		if err != nil {
			require.Regexp(t, namesALine, err.Error())
			return
		}
		_, err = gate.New(gate.Config{Policy: want.Policy, Limits: want.Limits})
		require.NoError(t, err)
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return // it is in one of the other forms already
		}
		for _, form := range savedForms(text) {
			got, err := config.Read(strings.NewReader(form), config.Flags{}, "")
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
