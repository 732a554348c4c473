package httpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	quiet      = slog.New(slog.DiscardHandler)
	echoSchema = datatable.Schema{{Name: "said", Type: datatable.TypeString}}
)

// echo answers with a row for the query, and one for each parameter.
func echo(_ context.Context, req *sched.Request, res *sched.Result) error {
	b := res.Rows(echoSchema)
	if req.Query == "nothing" {
		return nil
	}
	b.String(req.Query)
	err := b.EndRow()
	for _, p := range req.Params {
		b.String(fmt.Sprintf("%s:%v %v", p.Name, p.Value.Kind(), p.Value))
		err = b.EndRow()
	}
	return err
}

type server struct {
	*httptest.Server
	handler *httpserver.Handler
	t       *testing.T
}

// serve answers with echo, unless config has a scheduler.
func serve(t *testing.T, config httpserver.Config) server {
	databuffertest.CheckLeaks(t)
	if config.Scheduler == nil {
		config.Scheduler = runner(t, sched.Config{}, echo)
	}
	config.Logger = quiet
	handler, err := httpserver.New(config)
	require.NoError(t, err)
	s := httptest.NewServer(handler)
	s.Client().Transport.(*http.Transport).DisableCompression = true
	t.Cleanup(s.Close)
	return server{s, handler, t}
}

func runner(t *testing.T, config sched.Config, handler sched.HandlerFunc) *sched.Runner {
	config.AcceptParams, config.Logger = true, quiet
	r, err := sched.New(handler, config)
	require.NoError(t, err)
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send takes headers as names and values in turn.
func (s server) send(method, query string, body io.Reader, headers ...string) (answer, error) {
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+"/query?"+query, body)
	if err != nil {
		return answer{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := s.Client().Do(r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}, err
}

func (s server) post(query, body string, headers ...string) answer {
	s.t.Helper()
	a, err := s.send(http.MethodPost, query, strings.NewReader(body), headers...)
	require.NoError(s.t, err)
	assert.Equal(s.t, "nosniff", a.header.Get("X-Content-Type-Options"))
	return a
}

func (a answer) assertRefused(t *testing.T, status int, reason, message string) {
	t.Helper()
	var body struct{ Reason, Message string }
	require.NoError(t, json.Unmarshal([]byte(a.body), &body), a.body)
	assert.Equal(t, status, a.status, a.body)
	assert.Equal(t, "application/json", a.header.Get("Content-Type"))
	assert.Equal(t, reason, body.Reason)
	assert.Contains(t, body.Message, message)
	assert.Equal(t, status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable, a.header.Get("Retry-After") != "")
}
