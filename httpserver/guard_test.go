package httpserver_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable/tablecsv"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
)

// The names here are only headers. Every request goes to the test's own server.
func TestOnlyListedOriginsAndHostsMayQuery(t *testing.T) {
	const app, other = "https://app.example.com", "https://other.example"
	s := serve(t, httpserver.Config{Origins: []string{"https://App.example.com/"}, Hosts: []string{"DB.example.com"}})
	for _, headers := range [][]string{
		nil, {"Origin", s.URL}, {"Origin", app, "Sec-Fetch-Site", "cross-site"},
		{"Host", "localhost:1"}, {"Host", "[::1]:1"}, {"Host", "db.example.com.:1"},
	} {
		assert.Equal(t, http.StatusOK, s.post("", "q", headers...).status, headers)
	}
	for _, headers := range [][]string{
		{"Origin", other}, {"Origin", "null"}, {"Origin", app + ".other.example"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "other.example"}, {"Host", "localhost.other.example"},
		{"Host", "other.example", "Origin", "http://other.example", "Sec-Fetch-Site", "same-origin"},
	} {
		a := s.post("", "q", headers...)
		a.assertRefused(t, http.StatusForbidden, "denied", "not a listed")
		assert.Empty(t, a.header.Get("Access-Control-Allow-Origin"))
	}

	assert.Equal(t, app, s.post("", "q", "Origin", app).header.Get("Access-Control-Allow-Origin"))
	for origin, status := range map[string]int{app: http.StatusNoContent, other: http.StatusForbidden} {
		preflight, err := s.send(http.MethodOptions, "", nil, "Origin", origin)
		require.NoError(t, err)
		assert.Equal(t, status, preflight.status)
	}
}

func TestNewRefusesABadConfig(t *testing.T) {
	r := runner(t, sched.Config{}, echo)
	for message, config := range map[string]httpserver.Config{
		"cheduler":        {},
		"want one origin": {Scheduler: r, Origins: []string{"app.example.com"}},
		"leave out :443":  {Scheduler: r, Origins: []string{"https://app.example.com:443"}},
		"no wildcards":    {Scheduler: r, Hosts: []string{"*.example.com"}},
		"taken":           {Scheduler: r, Formats: []httpserver.Format{httpserver.NewFormat("CSV", "text/csv", tablecsv.NewWriter)}},
	} {
		_, err := httpserver.New(config)
		assert.ErrorContains(t, err, message)
	}
}
