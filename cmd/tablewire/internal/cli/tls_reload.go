package cli

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// A liveTLS holds the TLS settings that were last read from its files.
type liveTLS struct {
	files   tlsFlags
	current atomic.Pointer[tls.Config]
}

func (f tlsFlags) watch(messages io.Writer) (*liveTLS, error) {
	config, err := f.config(messages)
	if err != nil {
		return nil, err
	}
	live := &liveTLS{files: f}
	live.current.Store(config)
	return live, nil
}

// reload refuses a damaged bundle, which is likely to be still being written.
func (l *liveTLS) reload() error {
	config, damage, err := l.files.read()
	if err != nil {
		return err
	}
	if damage != "" {
		return errors.New(damage)
	}
	l.current.Store(config)
	return nil
}

// forServer gives each new connection the latest certificate and authorities.
func (l *liveTLS) forServer() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.current.Load(), nil }}
}

// forClient gives each new connection the latest certificate. Go has no such hook for a client's authorities.
func (l *liveTLS) forClient() *tls.Config {
	config := &tls.Config{RootCAs: l.current.Load().RootCAs}
	if l.files.certificate != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &l.current.Load().Certificates[0], nil
		}
	}
	return config
}

// damageIn describes the first certificate of a PEM file that Go would pass over in silence, or returns "".
func damageIn(name string, text []byte) string {
	const begin = "-----BEGIN CERTIFICATE-----"
	sections := bytes.Split(text, []byte(begin))
	for i, section := range sections[1:] {
		block, _ := pem.Decode(append([]byte(begin), section...))
		if block == nil || block.Type != "CERTIFICATE" {
			return fmt.Sprintf("%s: certificate %d is cut off or damaged", name, i+1)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Sprintf("%s: certificate %d cannot be read: %v", name, i+1, err)
		}
	}
	if bytes.Count(text, []byte("-----END CERTIFICATE-----")) >= len(sections) {
		return name + ": a certificate has lost its beginning"
	}
	if last := text[bytes.LastIndexByte(text, '\n')+1:]; len(last) > 0 && bytes.HasPrefix([]byte(begin), last) {
		return fmt.Sprintf("%s: certificate %d is cut off", name, len(sections))
	}
	return ""
}
