package httpserver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// Receive implements [serve.Stream].
func (x *exchange) Receive(req *sched.Request) (serve.Arrival, error) {
	peer := peerOf(x.request)
	if err := cmp.Or(x.handler.guard.check(x.request), checkProtocol(x.request), x.chooseEncoding()); err != nil {
		return serve.Arrival{}, err
	}
	if err := wire.DecodeHeaders(peer.Metadata, req); err != nil {
		return serve.Arrival{}, serve.BadRequest(err)
	}
	body, err := x.readBody()
	if err == nil {
		err = decodeBody(body, x.request.Header.Get("Content-Type"), req)
	}
	if err != nil {
		return serve.Arrival{}, err
	}
	return serve.Arrival{
		Peer: peer, Size: serve.SizeOf(req, len(body)) + serve.HeaderSize(peer.Metadata),
		Streaming: true, Encoder: x, EncoderBytes: compressorBytes(x.body.encoding),
	}, nil
}

func peerOf(r *http.Request) sched.Peer {
	peer := sched.Peer{TLS: r.TLS, Metadata: make(map[string][]string, len(r.Header)), Addr: &net.UnixAddr{Name: r.RemoteAddr, Net: "unix"}}
	if addr, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		peer.Addr = net.TCPAddrFromAddrPort(addr)
	}
	for name, values := range r.Header {
		peer.Metadata[strings.ToLower(name)] = values
	}
	return peer
}

func checkProtocol(r *http.Request) error {
	switch encoding := r.Header.Get("Content-Encoding"); {
	case r.Method != http.MethodPost:
		return refusal{http.StatusMethodNotAllowed, badRequestf("send the query as the body of a POST")}
	case !r.ProtoAtLeast(1, 1):
		return refusal{http.StatusHTTPVersionNotSupported, badRequestf("use HTTP/1.1 or later, since in HTTP/1.0 a cut result would look whole")}
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return refusal{http.StatusUnsupportedMediaType, badRequestf("the body must not be compressed")}
	}
	return nil
}

func (x *exchange) chooseEncoding() error {
	query, err := url.ParseQuery(x.request.URL.RawQuery)
	if err != nil {
		return badRequestf("the URL is malformed: %w", err)
	}
	for key, values := range query {
		if key != "format" && key != "exact" || len(values) > 1 {
			return badRequestf("the URL has %.40q, and may have only format and exact, once each", key)
		}
	}
	if query.Has("exact") {
		x.exact, err = strconv.ParseBool(cmp.Or(query.Get("exact"), "true"))
		if err != nil {
			return badRequestf("exact is %.40q, not true or false", query.Get("exact"))
		}
	}
	x.format, err = x.handler.chooseFormat(query, x.request.Header.Values("Accept"))
	x.body.contentType = x.format.contentType
	if i := negotiate(x.request.Header.Values("Accept-Encoding"), encodings()); i >= 0 && encodings()[i] != "identity" {
		x.body.encoding = encodings()[i]
	}
	return err
}

// readBody charges the body to the request budget as it arrives.
func (x *exchange) readBody() ([]byte, error) {
	limits := x.handler.core.Limits
	tooLarge := refusal{http.StatusRequestEntityTooLarge, badRequestf("the body is over the limit of %d bytes", limits.MaxRequestBytes)}
	length := x.request.ContentLength
	if length > int64(limits.MaxRequestBytes) {
		return nil, tooLarge
	}
	hold := x.handler.core.NewHold()
	defer hold.Release()
	var body []byte
	for {
		if len(body) == cap(body) {
			size := max(2*len(body), 512)
			if length >= int64(len(body)) {
				size = min(size, int(length)+1)
			}
			if err := hold.Arrive(int64(size), max(int64(size), length)); err != nil {
				return nil, err
			}
			body = slices.Grow(body, size-len(body))
		}
		n, err := x.request.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limits.MaxRequestBytes:
			return nil, tooLarge
		case err == io.EOF:
			// Either deadline would end a long query. Each piece of the result is timed instead.
			_ = x.body.control.SetReadDeadline(time.Time{})
			_ = x.body.control.SetWriteDeadline(time.Time{})
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, refusal{http.StatusRequestTimeout, badRequestf("the body was not finished within %v", limits.ReadTimeout)}
		case err != nil:
			return nil, badRequestf("cannot read the body: %w", err)
		}
	}
}

func decodeBody(body []byte, contentType string, req *sched.Request) error {
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	switch mediaType, _, _ := mime.ParseMediaType(contentType); {
	case err != nil || !utf8.Valid(body):
		return badRequestf("the body is not UTF-8")
	case len(bytes.TrimSpace(body)) == 0:
		return badRequestf("the body is empty, and should be the query")
	case mediaType == "application/json":
		return serve.BadRequest(decodeJSON(body, req))
	}
	req.Query = string(body)
	return nil
}

func badRequestf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", sched.ErrBadRequest, fmt.Errorf(format, args...))
}
