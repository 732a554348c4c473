package conformance

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

func startH2(t *testing.T, s settings) *server {
	if s.serverTLS == nil {
		s.serverTLS = &tls.Config{Certificates: serverIdentity.certificates}
		s.clientTLS = &tls.Config{RootCAs: serverIdentity.pool}
	}
	return startHTTP(t, s)
}

// startHTTP speaks only HTTP/2 if it has TLS, and otherwise only HTTP/1.1.
func startHTTP(t *testing.T, s settings) *server {
	handler, err := httpserver.New(httpserver.Config{
		Scheduler: s.scheduler, Intake: s.intake, Logger: s.logger,
		Formats:         []httpserver.Format{httpserver.NewFormat("arrow", arrowtable.ContentType, arrowtable.NewWriter)},
		MaxRequestBytes: s.limits.MaxRequestBytes, MaxInFlight: s.limits.MaxInFlight,
		ReadTimeout: s.limits.ReadTimeout, WriteTimeout: s.limits.WriteTimeout, RequestBudget: s.limits.RequestBudget,
	})
	require.NoError(t, err)
	var protocols http.Protocols
	protocols.SetHTTP1(s.serverTLS == nil)
	protocols.SetHTTP2(s.serverTLS != nil)
	srv := &http.Server{
		Handler: handler, Protocols: &protocols, TLSConfig: s.serverTLS.Clone(), ReadHeaderTimeout: patience,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: s.limits.WriteTimeout}, ErrorLog: slog.NewLogLogger(quiet.Handler(), slog.LevelError),
	}
	var open atomic.Int64
	srv.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	if s.middleware != nil {
		srv.Handler = s.middleware(handler)
	}
	listener, scheme, served := hookedListener{listen(t, s.address), s.accept}, "http://", make(chan error, 1)
	if s.serverTLS == nil {
		go func() { served <- srv.Serve(listener) }()
	} else {
		scheme = "https://"
		go func() { served <- srv.ServeTLS(listener, "", "") }()
	}
	t.Cleanup(func() {
		_ = srv.Close()
		assert.ErrorIs(t, <-served, http.ErrServerClosed)
		// net/http lingers for a while over a body that was refused.
		eventually(t, "every connection has ended", func() bool { return open.Load() == 0 })
	})
	return &server{
		network: "tcp", address: listener.Addr().String(), clientTLS: s.clientTLS,
		close: func() { _ = srv.Close() },
		shutdown: func(ctx context.Context) error {
			handler.Drain()
			return srv.Shutdown(ctx)
		},
		dial: func(address string, _ int) (client, func()) {
			wanted, hangUp := context.WithCancel(context.Background())
			t.Cleanup(hangUp)
			return httpClient{scheme + address, &http.Transport{
				Protocols: &protocols, TLSClientConfig: s.clientTLS.Clone(), DisableCompression: true, MaxIdleConnsPerHost: 64,
				DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
					conn, err := new(net.Dialer).DialContext(wanted, network, address)
					if err == nil {
						shrink(conn)
						context.AfterFunc(wanted, func() { _ = conn.Close() })
					}
					return conn, err
				},
			}}, hangUp
		},
	}
}

// An httpClient reads the format "datatable".
type httpClient struct {
	url       string
	transport *http.Transport
}

// post returns a response with a 200, or the error that another one holds.
func (c httpClient) post(ctx context.Context, req *sched.Request, format, compression string) (*http.Response, error) {
	body, contentType := bodyOf(req)
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/query?format="+format, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.GetBody, r.Header = nil, headersOf(req) // so that it is never sent twice
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Accept-Encoding", compression)
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, cut(ctx, err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var failure struct {
		Reason, Message string
		Code            datatable.Code
	}
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil {
		return nil, cut(ctx, fmt.Errorf("%s: %w", response.Status, err))
	}
	err = sched.ErrorFrom([]datatable.Exception{{Code: failure.Code, Message: failure.Reason + ": " + failure.Message}})
	if response.Header.Get(wire.NeverRanHeader) != "" {
		err = fate.NeverRan(err)
	}
	return nil, err
}

func bodyOf(req *sched.Request) (body []byte, contentType string) {
	if len(req.Params) == 0 && strings.TrimSpace(req.Query) != "" {
		return []byte(textOf(req)), "text/plain"
	}
	params := make([]map[string]any, len(req.Params))
	for i, p := range req.Params {
		params[i] = map[string]any{"name": p.Name, "type": p.Value.Kind().String()}
		if p.Value.Kind() != param.KindNull {
			params[i]["value"] = p.Value.String()
		}
	}
	body, _ = json.Marshal(map[string]any{"query": req.Query, "params": params})
	return bytes.ReplaceAll(body, []byte(`\ufffd`), []byte{0xFF}), "application/json" // what was not UTF-8 stays so
}

func (c httpClient) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	return joinStream(ctx, c.Stream(ctx, req))
}

func (c httpClient) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		response, err := c.post(ctx, req, "datatable", "") //nolint:bodyclose // it is closed below
		if err != nil {
			yield(nil, err)
			return
		}
		defer response.Body.Close()
		wire.Drain(func() (*datatable.Table, bool, error) {
			table, err := decoded(transport.ReadFrame(response.Body, 1<<30, nil))
			if err != nil {
				return nil, true, cut(ctx, err)
			}
			if table.HasSchema() {
				return table, false, nil
			}
			if _, err := io.Copy(io.Discard, response.Body); err != nil && wire.ErrorOf(table) == nil {
				table.Release()
				return nil, true, cut(ctx, err)
			}
			return table, true, nil
		}, yield)
	}
}

// cut gives one kind to the many ways in which a response can break off.
func cut(ctx context.Context, err error) error {
	return errors.Join(cmp.Or(ctx.Err(), io.ErrUnexpectedEOF), err)
}

func decoded(buf *databuffer.Buffer, err error) (*datatable.Table, error) {
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	return datatable.Decode(buf)
}

// joinStream is Query for a transport that only streams. The rows that came before an error come with it.
func joinStream(ctx context.Context, tables iter.Seq2[*datatable.Table, error]) (*datatable.Table, error) {
	var b *datatable.Builder
	var failure error
	notes := datatable.Notes{Metadata: make(map[string]string)}
	for table, err := range tables {
		if err != nil {
			failure = err
			break
		}
		maps.Copy(notes.Metadata, table.Notes().Metadata)
		if b == nil && table.HasSchema() {
			b = datatable.NewBuilder(context.WithoutCancel(ctx), table.Schema(), datatable.Options{})
		}
		if table.HasSchema() {
			_ = b.Combine(table.Schema()) // Finish reports these errors
			_ = b.AppendRange(table, 0, table.Rows())
		}
	}
	switch {
	case b == nil && failure != nil:
		return nil, failure
	case b == nil:
		return decoded(notes.Encode())
	}
	_ = b.SetNotes(notes)
	table, err := decoded(b.Finish())
	if err != nil {
		return nil, err
	}
	return table, failure
}
