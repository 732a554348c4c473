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
		if strings.EqualFold(scheme, t.Name) && CheckAddress(address) == nil {
			return URL{t, address}, nil
		}
	}
	return URL{}, fmt.Errorf("the URL %q is not tcp://HOST:PORT or grpc://HOST:PORT", text)
}

func (u URL) String() string { return u.Transport.Name + "://" + u.Address }

// CheckAddress returns an error unless address has the form host:port.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, "/@?# ") {
		return errors.New("want HOST:PORT, such as 127.0.0.1:8098")
	}
	return nil
}
