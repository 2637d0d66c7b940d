package transport

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Fingerprint is the SHA-256 digest of a certificate: the server's own, or that of an authority that it presents.
type Fingerprint [sha256.Size]byte

// UnmarshalJSON reads hexadecimal digits, with or without colons, or the whole line that openssl prints.
func (f *Fingerprint) UnmarshalJSON(data []byte) error {
	text := gjson.ParseBytes(data).String()
	text = text[strings.LastIndexByte(text, '=')+1:]
	digest, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(digest) != len(f) {
		return errors.New("must be a SHA-256 fingerprint of 64 hexadecimal digits; get it with: openssl x509 -noout -fingerprint -sha256 -in ca.crt")
	}
	copy(f[:], digest)
	return nil
}

// verify needs a chain from the server's certificate to the pinned one: anyone can present a copy of an authority.
func (f *Fingerprint) verify(presented []*x509.Certificate, name string) error {
	options := x509.VerifyOptions{DNSName: name, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for i, certificate := range presented {
		if sha256.Sum256(certificate.Raw) != *f {
			options.Intermediates.AddCert(certificate)
			continue
		}
		if i == 0 {
			return nil
		}
		options.Roots.AddCert(certificate)
		_, err := presented[0].Verify(options)
		return err
	}
	return fmt.Errorf("no certificate of the server matches caFingerprint (the last in its chain has %x); correct caFingerprint, or set tls.ca in its place",
		sha256.Sum256(presented[len(presented)-1].Raw))
}
