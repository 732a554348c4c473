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
