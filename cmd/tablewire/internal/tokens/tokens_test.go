package tokens_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/tokens"
	"github.com/tablewire/tablewire/sched"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "secret acme low # note\n# ours\n\nother\tglobex  HIGH"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for _, text := range []string{plain, wide, "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n") + "\r\n\r\n", strings.ReplaceAll(plain, "\n", "\r")} {
		var list tokens.List
		require.NoError(t, list.Load(strings.NewReader(text)))
		for token, want := range map[string]string{"secret": "acme low", "other": "globex high"} {
			identity, err := list.Authenticate(t.Context(), sched.Peer{}, token)
			require.NoError(t, err)
			assert.Equal(t, want, identity.Group+" "+identity.MaxPriority.String())
		}
		for _, wrong := range []string{"", "secre", "secrets", "SECRET", "#", "acme"} {
			_, err := list.Authenticate(t.Context(), sched.Peer{}, wrong)
			require.Error(t, err, wrong)
		}
	}
}

func TestBadFileShowsNoTokenAndChangesNothing(t *testing.T) {
	var list tokens.List
	require.NoError(t, list.Load(strings.NewReader("old acme low")))
	for text, want := range map[string]string{
		"# secret":                       "holds no token",
		"\nsecret":                       "line 2: want TOKEN GROUP PRIORITY",
		"a b low secret":                 "line 1: want TOKEN",
		"acme low secret":                "the priority must be",
		"secret\u200b acme low":          "not printable ASCII",
		"secret, acme, low":              "no commas",
		`"secret" acme low`:              "no quotes",
		"secret 'acme' low":              "no quotes",
		"a secret\x1b low":               "the group has",
		"secret a low\nsecret b high":    "line 2: the token is also on line 1",
		strings.Repeat("secret", 200000): "at most 1 MiB",
	} {
		err := list.Load(strings.NewReader(text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
		_, err = list.Authenticate(t.Context(), sched.Peer{}, "old")
		require.NoError(t, err)
	}
}
