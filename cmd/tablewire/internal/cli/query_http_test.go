package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHTTP2QueryMayOutlastTheWriteTimeout(t *testing.T) {
	_, url := serveHTTP(t.Context(), t, "--query-http=127.0.0.1:0", "--write-timeout=500ms")
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	client := http.Client{Transport: &http.Transport{Protocols: &protocols}}
	defer client.CloseIdleConnections()

	response, err := client.Post(url, "text/plain", strings.NewReader("sleep 1s"))
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestAWrongPathNamesTheRightOne(t *testing.T) {
	_, url := serveHTTP(t.Context(), t, "--query-http=127.0.0.1:0")
	for _, wrong := range []string{strings.TrimSuffix(url, "query"), url + "/"} {
		assert.Regexp(t, `^404 .* nosniff\n.*POST /query`, get(nil, wrong))
	}
}

func TestOriginsAndHostsAreCheckedAsFlags(t *testing.T) {
	for flag, message := range map[string]string{
		"--allow-origin=":                          "want one origin",
		"--allow-origin=app.example.com":           "want one origin",
		"--allow-origin=https://example.com/app":   "want one origin",
		"--allow-origin=https://example.com?":      "want one origin",
		"--allow-origin=https://me@example.com":    "want one origin",
		"--allow-origin=https://a.test,b.test":     "want one origin",
		"--allow-origin=https://:8443":             "want one origin",
		"--allow-origin=*":                         "no wildcards",
		"--allow-origin=https://*.example.com":     "no wildcards",
		"--allow-origin=https://example.com:443":   "leave out :443",
		"--allow-origin=HTTP://example.com:80/":    "leave out :80",
		"--allow-origin=https://bücher.example":    "xn--",
		"--allow-host=":                            "want one name",
		"--allow-host=:8080":                       "want one name",
		"--allow-host=http://db.example.com":       "want one name",
		"--allow-host=a.example.com,b.example.com": "want one name",
		"--allow-host=*.example.com":               "no wildcards",
		"--allow-host=bücher.example":              "xn--",
	} {
		got := run(t, "serve", "--db=missing", "--query-http=127.0.0.1:0", flag)
		got.fails(2, message)
		name, _, _ := strings.Cut(flag, "=")
		assert.Contains(t, got.stderr, name)
	}
}

func TestListedOriginsAndHostsAreAdmitted(t *testing.T) {
	_, url := serveHTTP(t.Context(), t, "--query-http=127.0.0.1:0", "--allow-host=DB.example.com:8080",
		"--allow-origin=https://App.example.com/", "--allow-origin=http://[::1]:443")
	for origin, want := range map[string]int{"": 200, "https://app.example.com": 200, "http://[::1]:443": 200, "https://example.com": 403} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("numeric 1"))
		require.NoError(t, err)
		request.Host, request.Close = "db.example.com", true
		request.Header.Set("Origin", origin)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode, origin)
	}
}
