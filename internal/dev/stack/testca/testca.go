// Package testca issues certificates for tests.
package testca

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Identity is a certificate with its key.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
	// CertPEM and KeyPEM are also in the files at CertFile and KeyFile.
	CertPEM, KeyPEM   string
	CertFile, KeyFile string

	issuer *Identity
}

// New returns a new authority.
func New(t testing.TB, name string) *Identity {
	t.Helper()
	return create(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns a certificate for a client, or for a server with the given names or IP addresses.
func (id *Identity) Issue(t testing.TB, name string, hosts ...string) *Identity {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return create(t, id, template)
}

// Server returns the TLS settings of a server that presents this certificate and its issuer's. With
// an authority for clients, it demands their certificates.
func (id *Identity) Server(clients *Identity) *tls.Config {
	chain := [][]byte{id.Certificate.Raw, id.issuer.Certificate.Raw}
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: chain, PrivateKey: id.Key}}}
	if clients != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(clients.Certificate)
	}
	return config
}

func create(t testing.TB, issuer *Identity, template *x509.Certificate) *Identity {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	dir := t.TempDir()
	id := &Identity{Certificate: template, Key: key, issuer: issuer, CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	if issuer == nil {
		id.issuer = id
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, id.issuer.Certificate, key.Public(), id.issuer.Key)
	must(err)
	id.Certificate, err = x509.ParseCertificate(der)
	must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	id.CertPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	id.KeyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	must(os.WriteFile(id.CertFile, []byte(id.CertPEM), 0o600))
	must(os.WriteFile(id.KeyFile, []byte(id.KeyPEM), 0o600))
	return id
}
