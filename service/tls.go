package service

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
)

// TLS names the PEM files for both ports. With none they speak plain text.
type TLS struct {
	Cert, Key string
	// ClientCA, if set, admits only clients with a certificate that it signed.
	ClientCA string
	// AllowPlaintext lets a port without TLS be reached from other machines.
	AllowPlaintext bool
}

func (t TLS) enabled() bool { return t.Cert != "" }

func (t TLS) check() error {
	if (t.Cert == "") != (t.Key == "") || t.ClientCA != "" && t.Cert == "" {
		return errors.New("--tls-cert and --tls-key go together, and --tls-client-ca needs both")
	}
	return nil
}

// permits refuses plain text beyond loopback. Give it the address that was bound,
// since a host name may resolve to any address.
func (t TLS) permits(address net.Addr) error {
	if tcp, isTCP := address.(*net.TCPAddr); isTCP && !tcp.IP.IsLoopback() && !t.enabled() && !t.AllowPlaintext {
		return fmt.Errorf("%s is beyond loopback: give --tls-cert and --tls-key, or --allow-plaintext if a mesh encrypts the traffic", address)
	}
	return nil
}

// certificates holds the TLS settings that new connections get.
type certificates struct {
	files   TLS
	current atomic.Pointer[tls.Config]
}

func (c *certificates) load(read func(string) ([]byte, error)) (apply func(), err error) {
	certificate, certificateErr := read(c.files.Cert)
	key, keyErr := read(c.files.Key)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", c.files.Cert, c.files.Key, err)
	}
	// With no tickets, a client that a reload has shut out cannot resume its way in.
	next := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
	if c.files.ClientCA != "" {
		authorities, err := read(c.files.ClientCA)
		if err != nil {
			return nil, err
		}
		next.ClientAuth = tls.RequireAndVerifyClientCert
		next.ClientCAs = x509.NewCertPool()
		if !next.ClientCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no PEM certificate", c.files.ClientCA)
		}
	}
	return func() { c.current.Store(next) }, nil
}

func (c *certificates) config() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.current.Load(), nil }}
}
