// Package transport is what the clients share below HTTP and Kafka: TLS from the options of Node.js
// clients, and network errors in plain words. Certificates are verified unless the user turns that off.
package transport

import (
	"crypto/tls"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

// TLSConfig is a "tls" section. Its zero value trusts the system's authorities.
type TLSConfig struct {
	// CA, Cert and Key are PEM text or a path. They are secrets because a key may be pasted into any of them.
	CA   []conf.Secret `json:"ca"`
	Cert conf.Secret   `json:"cert"`
	Key  conf.Secret   `json:"key"`
	// PFX is the path of a PKCS #12 file, or its content in base64.
	PFX        conf.Secret `json:"pfx"`
	Passphrase conf.Secret `json:"passphrase"`

	RejectUnauthorized *bool  `json:"rejectUnauthorized"`
	ServerName         string `json:"servername"`
	MinVersion         string `json:"minVersion" enum:"TLSv1,TLSv1.1,TLSv1.2,TLSv1.3"`
	MaxVersion         string `json:"maxVersion" enum:"TLSv1.2,TLSv1.3"`

	// These tune OpenSSL, and have no effect here.
	Ciphers        string `json:"ciphers"`
	SecureProtocol string `json:"secureProtocol"`
	SecureOptions  string `json:"secureOptions"`
	ECDHCurve      string `json:"ecdhCurve"`
	RequestCert    string `json:"requestCert"`

	// Pin, if set, is the only certificate that is trusted. ServerName must then name the server.
	Pin *Fingerprint `json:"-"`
}

// Ignored names the options that are set and have no effect.
func (c TLSConfig) Ignored() []string {
	var names []string
	for _, option := range [][2]string{
		{"ciphers", c.Ciphers}, {"secureProtocol", c.SecureProtocol}, {"secureOptions", c.SecureOptions},
		{"ecdhCurve", c.ECDHCurve}, {"requestCert", c.RequestCert},
	} {
		if option[1] != "" {
			names = append(names, option[0])
		}
	}
	return names
}

// Build reads the certificates as they are now; NewTransport also follows their rotation.
// The error is a conf.Problems.
func (c TLSConfig) Build() (*tls.Config, error) {
	var problems conf.Problems
	built := &tls.Config{
		ServerName:         c.ServerName,
		MinVersion:         tls.VersionTLS12,
		RootCAs:            c.authorities(&problems),
		InsecureSkipVerify: c.RejectUnauthorized != nil && !*c.RejectUnauthorized, //nolint:gosec // The user's choice.
	}
	if identity := c.identity(&problems); identity != nil {
		// Certificates would be held back from a server that names other issuers, which hides the real fault.
		built.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil }
	}
	if strings.HasSuffix(c.MinVersion, "1.3") {
		built.MinVersion = tls.VersionTLS13
	}
	if strings.HasSuffix(c.MaxVersion, "1.2") {
		built.MaxVersion = tls.VersionTLS12
		if built.MinVersion > built.MaxVersion {
			problems.Add("maxVersion", "is below minVersion; remove one of them")
		}
	}
	if c.Pin != nil {
		name := c.ServerName
		if built.InsecureSkipVerify {
			name = ""
		}
		built.InsecureSkipVerify = true // The pin takes the place of the usual check.
		built.VerifyConnection = func(state tls.ConnectionState) error { return c.Pin.verify(state.PeerCertificates, name) }
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return built, nil
}
