package cli_test

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrongClusterFlags(t *testing.T) {
	for flags, message := range map[string]string{
		"--etcd http://127.0.0.1:0":             "--etcd needs --node NAME",
		"--node a":                              "need --etcd URL",
		"--etcd-prefix /a":                      "need --etcd URL",
		"--node a --etcd=":                      "want http://HOST:PORT",
		"--node a --etcd 127.0.0.1:0":           "want http://HOST:PORT",
		"--node a --etcd http://127.0.0.1":      "want http://HOST:PORT",
		"--node a --etcd http://127.0.0.1:0/v3": "want http://HOST:PORT",
		"--node a --etcd http://me@127.0.0.1:0": "want http://HOST:PORT",

		"--node a --etcd http://127.0.0.1:0,https://127.0.0.1:0": "https for every member",
	} {
		run(t, strings.Fields("serve --synthetic "+flags)...).fails(2, message)
	}
}

func TestServesWhileEtcdIsSilent(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, silent.Close()) })
	member := "http://" + silent.Addr().String()
	urls := serve(t, "--synthetic", "--node", "a", "--etcd", member+"/, "+member)
	assert.Contains(t, run(t, "query", urls[0], "numeric 3").succeeds(), "(3 rows)")
}
