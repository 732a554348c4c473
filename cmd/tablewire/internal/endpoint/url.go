package endpoint

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// A URL is where a server listens, and what it speaks there.
type URL struct {
	Transport Transport
	Address   string
}

// ParseURL reads a URL such as tcp://localhost:8098.
func ParseURL(text string) (URL, error) {
	scheme, address, _ := strings.Cut(strings.TrimSpace(text), "://")
	address = strings.TrimSuffix(address, "/")
	for _, t := range Transports() {
		if strings.EqualFold(scheme, t.Scheme) && t.newClient != nil && t.CheckAddress(address) == nil {
			return URL{t, address}, nil
		}
	}
	return URL{}, fmt.Errorf("the URL %q is not tcp://HOST:PORT, grpc://HOST:PORT or unix://PATH", text)
}

func (u URL) String() string { return u.Transport.Scheme + "://" + u.Address + u.Transport.path }

// CheckAddress returns an error unless address has the form host:port or, for a Unix socket, is a path.
func (t Transport) CheckAddress(address string) error {
	if t.Scheme == unixScheme {
		if address == "" {
			return errors.New("want the path of a socket")
		}
		return nil
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, "/@?# ") {
		return errors.New("want HOST:PORT, such as 127.0.0.1:8098")
	}
	return nil
}
