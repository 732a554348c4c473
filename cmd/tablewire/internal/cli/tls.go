package cli

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tlsFlags name the PEM files of one end of a connection.
type tlsFlags struct {
	certificate, key string
	authorities      string // that sign the other end's certificate
	serverName       string
	on               bool
}

func (f *tlsFlags) registerForServer(flags *pflag.FlagSet) {
	flags.Func("tls-cert", "speak TLS, with the certificate in this PEM `FILE`", into(&f.certificate, fileName))
	flags.Func("tls-key", "the PEM `FILE` of that certificate's key", into(&f.key, fileName))
	flags.Func("tls-client-ca", "admit only clients with a certificate from an authority in this PEM `FILE`", into(&f.authorities, fileName))
}

func (f *tlsFlags) registerForClient(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "tls", false, "speak TLS; any other --tls flag implies it")
	flags.Func("tls-ca", "trust the authorities in this PEM `FILE` (default the system's)", into(&f.authorities, fileName))
	flags.Func("tls-cert", "show the server the certificate in this PEM `FILE`", into(&f.certificate, fileName))
	flags.Func("tls-key", "the PEM `FILE` of that certificate's key", into(&f.key, fileName))
	flags.StringVar(&f.serverName, "tls-server-name", "", "the `NAME` to expect in the server's certificate (default the URL's host)")
}

func (f tlsFlags) wanted() bool { return f != tlsFlags{} }

func (f tlsFlags) validate() error {
	if (f.certificate == "") != (f.key == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	return nil
}

// config serves either end, since each ignores the other's fields. It is nil without TLS.
// It only warns of a damaged bundle, since its other authorities may be enough.
func (f tlsFlags) config(messages io.Writer) (*tls.Config, error) {
	if !f.wanted() {
		return nil, nil
	}
	config, damage, err := f.read()
	if damage != "" {
		warn(messages, damage)
	}
	return config, err
}

// read also describes any certificate in the files that had to be left out.
func (f tlsFlags) read() (config *tls.Config, damage string, err error) {
	config = &tls.Config{ServerName: f.serverName}
	if f.certificate != "" {
		chain, err := readPEM(f.certificate)
		if err != nil {
			return nil, "", err
		}
		config.Certificates, err = f.keyPair(chain)
		if err != nil {
			return nil, "", err
		}
		damage = damageIn(f.certificate, chain)
	}
	if f.authorities != "" {
		text, err := readPEM(f.authorities)
		if err != nil {
			return nil, "", err
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(text) {
			return nil, "", fmt.Errorf("%s holds no PEM certificate", f.authorities)
		}
		config.RootCAs, config.ClientCAs, config.ClientAuth = pool, pool, tls.RequireAndVerifyClientCert
		damage = cmp.Or(damage, damageIn(f.authorities, text))
	}
	return config, damage, nil
}

func (f tlsFlags) keyPair(certificate []byte) ([]tls.Certificate, error) {
	key, err := readPEM(f.key)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(key, []byte("BEGIN ENCRYPTED")) || bytes.Contains(key, []byte("Proc-Type: 4,ENCRYPTED")) {
		return nil, fmt.Errorf("%s is encrypted; remove its passphrase with openssl pkey", f.key)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", f.certificate, f.key, err)
	}
	return []tls.Certificate{pair}, nil
}

// readPEM reads a PEM file without its byte order mark, which would make Go skip the first
// block.
func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}
