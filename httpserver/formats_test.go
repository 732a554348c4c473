package httpserver_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestTheURLOrAcceptChoosesTheFormat(t *testing.T) {
	s := serve(t, httpserver.Config{})
	const json, ndjson, csv = `["=1"]`, `{"said":"=1"}` + "\n", "said\r\n'=1\r\n"
	for _, tc := range []struct{ query, accept, contentType, body string }{
		{"", "", "application/json", json},
		{"", "*/*", "application/json", json},
		{"", "image/png, ;;", "application/json", json},
		{"", "text/csv;q=0", "application/json", json},
		{"", "TEXT/CSV, */*", "text/csv", csv},
		{"", "text/*", "text/csv", csv},
		{"", "text/csv;q=0.1, */*", "application/json", json},
		{"", "application/json;q=0, */*", "application/x-ndjson", ndjson},
		{"", "text/csv;q=0.5, application/x-ndjson", "application/x-ndjson", ndjson},
		{"format=CSV", "application/json", "text/csv", csv},
		{"format=csv&exact", "", "text/csv", "said\r\n=1\r\n"},
		{"format=datatable", "", "application/vnd.tablewire.datatable", "=1"},
	} {
		a := s.post(tc.query, "=1", "Accept", tc.accept)
		assert.Equal(t, http.StatusOK, a.status)
		assert.Contains(t, a.header.Get("Content-Type"), tc.contentType, tc)
		assert.Contains(t, a.body, tc.body, tc)
	}
	for query, message := range map[string]string{
		"format=xml": "not one of json, ndjson, csv, datatable", "format=csv&format=json": "once each", "q=1": `"q"`, "exact=maybe": "true or false", "a=%zz": "malformed",
	} {
		s.post(query, "q").assertRefused(t, http.StatusBadRequest, "bad_request", message)
	}
}

func TestACompressedBodyIsThePlainOne(t *testing.T) {
	s := serve(t, httpserver.Config{})
	unzstd, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer unzstd.Close()
	for _, query := range []string{"nothing", "q", strings.Repeat("long é ", 100_000)} {
		for _, format := range []string{"format=json", "format=ndjson", "format=csv", "format=datatable"} {
			plain := s.post(format, query)
			assert.Empty(t, plain.header.Get("Content-Encoding"))

			a := s.post(format, query, "Accept-Encoding", "gzip, deflate, br, zstd")
			require.Equal(t, "zstd", a.header.Get("Content-Encoding"))
			require.NotEmpty(t, a.body, "even no bytes make a frame")
			text, err := unzstd.DecodeAll([]byte(a.body), nil)
			require.NoError(t, err)
			assert.True(t, plain.body == string(text), format)

			a = s.post(format, query, "Accept-Encoding", "zstd;q=0, gzip")
			require.Equal(t, "gzip", a.header.Get("Content-Encoding"))
			gunzip, err := gzip.NewReader(strings.NewReader(a.body))
			require.NoError(t, err)
			text, err = io.ReadAll(gunzip)
			require.NoError(t, err)
			assert.True(t, plain.body == string(text), format)
		}
	}
	for _, refusing := range []string{"br", "gzip;q=0", "identity, gzip;q=0.5", "*"} {
		assert.Empty(t, s.post("", "q", "Accept-Encoding", refusing).header.Get("Content-Encoding"), refusing)
	}
}

func TestJSONShowsThatAResultIsPartial(t *testing.T) {
	s := serve(t, httpserver.Config{Scheduler: runner(t, sched.Config{}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		res.AddError(errors.New("shard 3 is down"))
		return echo(ctx, req, res)
	})})
	assert.Contains(t, s.post("", "q").body, `"exceptions":{"200":"failed: shard 3 is down"}`)
}

// A scripted format calls write for each table that has rows.
type scripted struct {
	out   io.Writer
	write func(out io.Writer, table *datatable.Table) error
}

func (s scripted) Write(table *datatable.Table) error {
	if table.Rows() == 0 {
		return nil
	}
	return s.write(s.out, table)
}

func (scripted) Close() error { return nil }

func scriptedFormat(write func(io.Writer, *datatable.Table) error) []httpserver.Format {
	return []httpserver.Format{httpserver.NewFormat("scripted", "text/x-scripted", func(w io.Writer) scripted { return scripted{w, write} })}
}

// The one block never ends and its reader never waits, so only a time slice can let High in.
func TestEncodingHoldsThePermitAndGivesWayToHigh(t *testing.T) {
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1, TimeSlices: new(true)}})
	require.NoError(t, err)
	permits, overtaken := make(chan int, 1), make(chan struct{})
	s := serve(t, httpserver.Config{Scheduler: runner(t, sched.Config{Gate: g}, echo), Formats: scriptedFormat(func(out io.Writer, _ *datatable.Table) error {
		permits <- g.Stats().Permits.Inbound
		for {
			select {
			case <-overtaken:
				return nil
			case <-time.After(time.Millisecond):
			}
			if _, err := out.Write([]byte{'.'}); err != nil {
				return err
			}
		}
	})})
	done := make(chan error, 1)
	go func() {
		_, err := s.send(http.MethodPost, "format=scripted", strings.NewReader("q"), "Tablewire-Priority", "low", "Accept-Encoding", "zstd")
		done <- err
	}()
	assert.Equal(t, 1, <-permits)
	assert.Equal(t, http.StatusOK, s.post("", "q", "Tablewire-Priority", "high", "Tablewire-TimeoutMs", "60000").status)
	close(overtaken)
	assert.NoError(t, <-done)
}

func TestAFormatThatFailsOrPanicsFailsItsRequest(t *testing.T) {
	s := serve(t, httpserver.Config{Formats: scriptedFormat(func(out io.Writer, table *datatable.Table) error {
		if table.Rows() > 1 {
			_, _ = out.Write(make([]byte, 1<<20))
		}
		panic("secret")
	})})
	a := s.post("format=scripted", "q")
	a.assertRefused(t, http.StatusInternalServerError, "internal", "")
	assert.NotContains(t, a.body, "secret")
	_, err := s.send(http.MethodPost, "format=scripted", strings.NewReader(`{"query": "q", "params": [1]}`), "Content-Type", "application/json")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
