//go:build clients

package clients

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// longRows is far more than the connections can hold unread.
const longRows = 2_000_000

// A rest reads what is left of a stream, and returns how many rows it had in all.
type rest func() (rows int, err error)

func beginFlight(t *testing.T, s *server, query string) (rest, error) {
	// A fixed window keeps the client from taking the whole result early.
	client, err := flight.NewClientWithMiddleware(s.flight, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<20))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	stream, err := client.DoGet(t.Context(), &flight.Ticket{Ticket: []byte(query)})
	if err != nil {
		return nil, err
	}
	reader, err := flight.NewRecordReader(stream)
	return func() (rows int, _ error) {
		defer reader.Release()
		for reader.Next() {
			rows += int(reader.RecordBatch().NumRows())
		}
		return rows, reader.Err()
	}, err
}

func beginHTTP(t *testing.T, s *server, query string, major int) rest {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true}
	transport.Protocols.SetHTTP1(major == 1)
	transport.Protocols.SetUnencryptedHTTP2(major == 2)
	t.Cleanup(transport.CloseIdleConnections)
	response, err := (&http.Client{Transport: transport}).Post("http://"+s.http+"/query?format=csv", "text/plain", strings.NewReader(query))
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.Equal(t, major, response.ProtoMajor)
	return func() (int, error) {
		lines := lineCounter(-1) // for the header
		_, err := io.Copy(&lines, response.Body)
		return int(lines), err
	}
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func beginEach(t *testing.T, s *server, rows int) map[string]rest {
	query := fmt.Sprint("numeric ", rows)
	overFlight, err := beginFlight(t, s, query)
	require.NoError(t, err)
	return map[string]rest{"Flight": overFlight, "HTTP/1.1": beginHTTP(t, s, query, 1), "HTTP/2": beginHTTP(t, s, query, 2)}
}

func TestADrainFinishesOpenStreams(t *testing.T) {
	t.Parallel()
	s := serve(t, "--synthetic", "--drain-timeout", "10m")
	streams := beginEach(t, s, longRows)
	require.NoError(t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.await(t, "/healthz", "draining", true)
	_, err := beginFlight(t, s, "numeric 1")
	assert.Equal(t, codes.Unavailable, status.Code(err), err)
	for name, finish := range streams {
		rows, err := finish()
		assert.NoError(t, err, name)
		assert.Equal(t, longRows, rows, name)
	}
	assert.NoError(t, s.cmd.Wait())
}

func TestADrainThatRunsOutFailsOpenStreams(t *testing.T) {
	t.Parallel()
	s := serve(t, "--synthetic", "--drain-timeout", "100ms")
	streams := beginEach(t, s, longRows)
	require.NoError(t, s.cmd.Process.Signal(syscall.SIGTERM))
	assert.EqualError(t, s.cmd.Wait(), "exit status 1")
	for name, finish := range streams {
		_, err := finish()
		assert.Error(t, err, name)
	}
}

func TestTheMetricsCountEachStream(t *testing.T) {
	t.Parallel()
	s := serve(t, "--synthetic")
	for name, finish := range beginEach(t, s, 10) {
		_, err := finish()
		require.NoError(t, err, name)
	}
	s.await(t, "/metrics", `tablewire_requests_total{outcome="ok",priority="normal"} 3`+"\n", true)
	s.await(t, "/metrics", `tablewire_sent_bytes_total{priority="normal"} 0`+"\n", false)
	s.await(t, "/metrics", `tablewire_sent_bytes_total{priority="normal"} `, true)

	response, err := http.Post("http://"+s.http+"/query?format=xml", "text/plain", strings.NewReader("numeric 1"))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	_, err = beginFlight(t, s, "\xff")
	require.Error(t, err)
	s.await(t, "/metrics", `tablewire_requests_total{outcome="bad_request",priority="normal"} 2`+"\n", true)
}
