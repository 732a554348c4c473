package httpserver

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tablewire/tablewire/internal/origin"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A guard keeps a web page of another site from using its visitor's access to the server.
type guard struct {
	origins, hosts []string
	protection     *http.CrossOriginProtection
}

func newGuard(origins, hosts []string) (guard, error) {
	g := guard{protection: http.NewCrossOriginProtection()}
	for _, listed := range origins {
		sent := strings.ToLower(strings.TrimSuffix(listed, "/")) // by a browser
		if err := cmp.Or(origin.Check(listed), g.protection.AddTrustedOrigin(sent)); err != nil {
			return g, fmt.Errorf("httpserver: the origin %q: %w", listed, err)
		}
		g.origins = append(g.origins, sent)
	}
	for _, host := range hosts {
		if err := origin.CheckHost(host); err != nil {
			return g, fmt.Errorf("httpserver: the host %q: %w", host, err)
		}
		g.hosts = append(g.hosts, hostName(host))
	}
	return g, nil
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

func (g guard) lists(r *http.Request) bool { return slices.Contains(g.origins, r.Header.Get("Origin")) }

// shareWith sets the headers that let a listed origin's page send r and read its answer.
func (g guard) shareWith(header http.Header, r *http.Request) (listed bool) {
	header.Add("Vary", "Origin, Accept, Accept-Encoding")
	if !g.lists(r) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", "Retry-After, "+wire.NeverRanHeader)
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", http.MethodPost)
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, *")
		header.Set("Access-Control-Max-Age", "600")
	}
	return true
}

func (g guard) check(r *http.Request) error {
	from := r.Header.Get("Origin")
	switch {
	case g.lists(r):
		return nil
	case g.protection.Check(r) != nil, from != "" && r.Method == http.MethodOptions:
		return fmt.Errorf("%w: the request is from a page of another site, %.100q, which is not a listed origin", sched.ErrDenied, from)
	case r.TLS == nil && (from != "" || overLoopback(r)) && !g.knows(hostName(r.Host)):
		return fmt.Errorf("%w: the request is for the host %.100q, which is not a listed name of this server", sched.ErrDenied, r.Host)
	}
	return nil
}

// knows reports whether name is one that no other site's DNS can point at this server.
func (g guard) knows(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || strings.HasSuffix(name, ".localhost") || slices.Contains(g.hosts, name)
}

func overLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
