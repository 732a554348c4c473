// Package origin checks the lists of web origins and host names that may use an HTTP endpoint.
package origin

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// Check refuses an origin that no browser would send, since it could never match.
func Check(text string) error {
	if err := checkSpelling(text); err != nil {
		return err
	}
	origin, err := url.Parse(text)
	if err != nil || !isOneHost(origin) || !strings.EqualFold(strings.TrimSuffix(text, "/"), origin.Scheme+"://"+origin.Host) {
		return errors.New("want one origin with no path, such as https://app.example.com")
	}
	if port := origin.Port(); origin.Scheme == "http" && port == "80" || origin.Scheme == "https" && port == "443" {
		return fmt.Errorf("leave out :%s, as browsers do", port)
	}
	return nil
}

// CheckHost does the same for a host name.
func CheckHost(text string) error {
	if err := checkSpelling(text); err != nil {
		return err
	}
	if !isOneHost(&url.URL{Host: text}) {
		return errors.New("want one name, such as db.example.com")
	}
	return nil
}

func checkSpelling(text string) error {
	switch {
	case strings.Contains(text, "*"):
		return errors.New("there are no wildcards: list each name")
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }):
		return errors.New("want ASCII, with an international name in its xn-- form")
	}
	return nil
}

func isOneHost(u *url.URL) bool { return u.Hostname() != "" && !strings.ContainsAny(u.Host, "/@, ") }
