package httpserver_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

func TestFailuresBeforeTheFirstByteHaveTheirStatus(t *testing.T) {
	next := make(chan error, 1)
	s := serve(t, httpserver.Config{
		Scheduler: runner(t, sched.Config{}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			return errors.Join(echo(ctx, req, res), <-next)
		}),
		Intake: sched.Intake{Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
			if token != "" {
				return sched.Identity{}, errors.New("wrong token")
			}
			return sched.Identity{}, nil
		}},
	})
	for _, tc := range []struct {
		err    error
		status int
		reason string
	}{
		{datatable.Exception{Code: datatable.CodeSQLParsing, Message: "no"}, http.StatusBadRequest, "failed"},
		{sched.ErrRejected, http.StatusBadRequest, "rejected"},
		{sched.ErrDenied, http.StatusForbidden, "denied"},
		{datatable.ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
		{sched.ErrOverloaded, http.StatusTooManyRequests, "overloaded"},
		{sched.ErrResourceLimit, http.StatusServiceUnavailable, "resource_limit"},
		{sched.ErrQueueTimeout, http.StatusServiceUnavailable, "queue_timeout"},
		{context.DeadlineExceeded, http.StatusGatewayTimeout, "deadline"},
		{errors.New("no"), http.StatusInternalServerError, "failed"},
	} {
		next <- tc.err
		a := s.post("format=csv", "q", "Accept-Encoding", "zstd")
		a.assertRefused(t, tc.status, tc.reason, "")
		assert.Empty(t, a.header.Get("Content-Encoding"))
	}
	a := s.post("", "q", "Authorization", "Bearer guess")
	a.assertRefused(t, http.StatusUnauthorized, "denied", "wrong token")
	assert.Equal(t, "Bearer", a.header.Get("WWW-Authenticate"))
	s.post("", "q", "Tablewire-Pool", "a", "Tablewire-Pool", "b").assertRefused(t, http.StatusBadRequest, "bad_request", "one value")
	s.post("", "q", "Content-Encoding", "gzip").assertRefused(t, http.StatusUnsupportedMediaType, "bad_request", "compressed")
	a, err := s.send(http.MethodGet, "", nil)
	require.NoError(t, err)
	a.assertRefused(t, http.StatusMethodNotAllowed, "bad_request", "POST")
	s.handler.Drain()
	s.post("", "q").assertRefused(t, http.StatusServiceUnavailable, "closed", "")
}

func TestTheBodyIsTheQuery(t *testing.T) {
	s := serve(t, httpserver.Config{})
	for _, body := range []string{"a&b%20", "\xef\xbb\xbfa&b%20", "\xff\xfea\x00&\x00b\x00%\x002\x000\x00"} {
		assert.Equal(t, "said\r\na&b%20\r\n", s.post("format=csv", body, "Content-Type", "application/x-www-form-urlencoded").body)
	}
	s.post("", " \n").assertRefused(t, http.StatusBadRequest, "bad_request", "empty")
	s.post("", "caf\xe9").assertRefused(t, http.StatusBadRequest, "bad_request", "UTF-8")
}

func TestAJSONBodyHasTypedParameters(t *testing.T) {
	s := serve(t, httpserver.Config{})
	post := func(body string) answer {
		return s.post("format=csv", body, "Content-Type", "application/json; charset=utf-8")
	}
	for params, want := range map[string]string{
		`null`: "",
		`[9007199254740993, 1.5, "é", true, null]`:                                                   ":int 9007199254740993\r\n:float 1.5\r\n:text é\r\n:bool true\r\n:null null\r\n",
		`[{"name": "day", "type": "time", "value": "2020-01-02T03:04:05Z"}]`:                         "day:time 2020-01-02T03:04:05Z\r\n",
		`[{"type": "decimal", "value": 1.50}, {"type": "bytes", "value": "00ff"}, {"type": "null"}]`: ":decimal 1.50\r\n:bytes 00ff\r\n:null null\r\n",
	} {
		assert.Equal(t, "said\r\nq\r\n"+want, post(`{"query": "q", "params": `+params+`}`).body)
	}
	for params, message := range map[string]string{
		`{}`: "not an array", `[[1]]`: "parameter 1", `[1, {}]`: "parameter 2", `[99999999999999999999]`: "parameter 1", `[{"valu": 1}]`: "valu",
		`[{"type": "color", "value": 1}]`: "unknown type", `[{"type": "color", "value": null}]`: "unknown type", `[{"type": "int", "value": "x"}]`: "parameter 1",
		"[" + strings.Repeat("1,", 70000) + "1]": "more than 65535",
	} {
		post(`{"query": "q", "params": `+params+`}`).assertRefused(t, http.StatusBadRequest, "bad_request", message)
	}
	for body, message := range map[string]string{`select 1`: "the body is like", `{"query": "q"} 1`: "the body is like", `{"sql": "q"}`: "sql", `{}`: `no "query"`, `[1]`: "is a JSON array"} {
		post(body).assertRefused(t, http.StatusBadRequest, "bad_request", message)
	}
}

func TestTheBodysLimitIsExact(t *testing.T) {
	budget := new(httpserver.RequestBudget)
	s := serve(t, httpserver.Config{MaxRequestBytes: 1024, RequestBudget: budget})
	for size, status := range map[int]int{512: http.StatusOK, 1024: http.StatusOK, 1025: http.StatusRequestEntityTooLarge} {
		text := strings.Repeat("q", size)
		for _, body := range []io.Reader{strings.NewReader(text), struct{ io.Reader }{strings.NewReader(text)}} { // of known length, and not
			a, err := s.send(http.MethodPost, "", body)
			require.NoError(t, err)
			assert.Equal(t, status, a.status, size)
		}
	}
	s.Close()
	assert.Zero(t, budget.InUse())
}

func (s server) statusOfRaw(request string) int {
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	require.NoError(s.t, err)
	defer conn.Close()
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, request)
	require.NoError(s.t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestReadTimeoutEndsASlowBodyButNotASlowQuery(t *testing.T) {
	const timeout = 500 * time.Millisecond
	s := serve(t, httpserver.Config{ReadTimeout: timeout, Scheduler: runner(t, sched.Config{}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		time.Sleep(timeout * 3 / 2)
		return echo(ctx, req, res)
	})})
	assert.Equal(t, http.StatusRequestTimeout, s.statusOfRaw("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nq"))
	assert.Equal(t, http.StatusOK, s.statusOfRaw("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nq"))
}

func TestHTTP10IsRefused(t *testing.T) {
	assert.Equal(t, http.StatusHTTPVersionNotSupported, serve(t, httpserver.Config{}).statusOfRaw("POST / HTTP/1.0\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nq"))
}

func TestTheServersWriteTimeoutDoesNotEndASlowQuery(t *testing.T) {
	const timeout = 500 * time.Millisecond
	handler, err := httpserver.New(httpserver.Config{Scheduler: runner(t, sched.Config{}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		time.Sleep(timeout * 3 / 2)
		return echo(ctx, req, res)
	})})
	require.NoError(t, err)
	s := server{httptest.NewUnstartedServer(handler), handler, t}
	s.EnableHTTP2, s.Config.WriteTimeout = true, timeout // HTTP/2 resets the stream at once, even if nothing is being written
	s.StartTLS()
	defer s.Close()
	assert.JSONEq(t, `{"said": "q"}`, s.post("format=ndjson", "q").body)
}
