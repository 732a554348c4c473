package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/tablewire/tablewire/sched"
)

// An HTTPClient posts queries to one server, over HTTP/1.1.
type HTTPClient struct {
	address   string
	transport http.Transport
}

// NewHTTPClient returns a client, which the caller must close.
func NewHTTPClient(address string) *HTTPClient {
	return &HTTPClient{address, http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256}}
}

// Close ends the connections that are not in use.
func (c *HTTPClient) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// Post gives read the answer's body, as it came. It must have the encoding that headers ask for.
func (c *HTTPClient) Post(ctx context.Context, format, query string, headers map[string]string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+"/query?format="+format, strings.NewReader(query))
	if err != nil {
		return err
	}
	for key, value := range headers {
		req.Header.Set(key, value)
	}
	res, err := c.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(res.Body) // the status says enough without it
		return fmt.Errorf("%s: %s", res.Status, reason)
	}
	if got, want := res.Header.Get("Content-Encoding"), req.Header.Get("Accept-Encoding"); got != want {
		return fmt.Errorf("got the encoding %q, want %q", got, want)
	}
	return read(res.Body)
}

// A LineCounter counts the lines that are written to it.
type LineCounter int64

func (c *LineCounter) Write(p []byte) (int, error) {
	*c += LineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// readCSV takes a Low call for an export, which asks for zstd.
func (c *HTTPClient) readCSV(ctx context.Context, call Call) (rows int64, err error) {
	headers, isExport := call.headers(), call.Priority == sched.Low
	if isExport {
		headers["Accept-Encoding"] = "zstd"
	}
	var lines LineCounter
	err = c.Post(ctx, "csv", call.Query(), headers, func(body io.Reader) error {
		if isExport {
			text, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return err
			}
			defer text.Close()
			body = text
		}
		_, err := io.Copy(&lines, body)
		return err
	})
	return int64(lines) - 1, err // less the header
}
