package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
)

const pemStart = "-----BEGIN "

// inline returns the content of a setting that is not a path: PEM text, or base64 as Kubernetes keeps it.
func inline(setting conf.Secret) ([]byte, bool) {
	text := string(setting)
	if strings.Contains(text, pemStart) {
		return []byte(strings.ReplaceAll(text, `\n`, "\n")), true // Environment files keep \n as two characters.
	}
	const longerThanAPath = 200
	content, err := base64.StdEncoding.DecodeString(text)
	return content, err == nil && len(text) > longerThanAPath
}

var fileName = regexp.MustCompile(`^[^\n]*\.\w{2,8}$`)

func read(setting conf.Secret) ([]byte, error) {
	if content, ok := inline(setting); ok {
		return content, nil
	}
	content, err := os.ReadFile(string(setting))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// What does not look like a file's name may be a damaged key.
		if !fileName.MatchString(failure.Path) {
			failure.Path = "the file"
		}
		return nil, fmt.Errorf("%w; give the path of a readable file, or PEM text", failure)
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

func (c TLSConfig) authorities(problems *conf.Problems) *x509.CertPool {
	var pool *x509.CertPool
	for _, setting := range c.CA {
		if setting == "" {
			continue
		}
		if pool == nil {
			pool = x509.NewCertPool()
		}
		content, err := read(setting)
		if err != nil {
			problems.Add("ca", "%v", err)
		} else if !pool.AppendCertsFromPEM(content) {
			problems.Add("ca", "holds no certificate in PEM form; it must have a %sCERTIFICATE----- block", pemStart)
		}
	}
	return pool
}

func (c TLSConfig) identity(problems *conf.Problems) *tls.Certificate {
	switch {
	case c.PFX != "" && (c.Cert != "" || c.Key != ""):
		problems.Add("pfx", "is set together with cert or key; keep pfx, or cert and key")
	case c.PFX != "":
		identity, err := c.fromPFX()
		problems.Merge("pfx", err)
		return identity
	case c.Cert != "" && c.Key != "":
		return c.fromPEM(problems)
	case c.Cert != "":
		problems.Add("key", "is missing; a client certificate needs its private key")
	case c.Key != "":
		problems.Add("cert", "is missing; a private key needs its client certificate")
	}
	return nil
}

func (c TLSConfig) fromPFX() (*tls.Certificate, error) {
	content, err := read(c.PFX)
	if err != nil {
		return nil, err
	}
	key, leaf, chain, err := pkcs12.DecodeChain(content, string(c.Passphrase))
	if err != nil {
		return nil, fmt.Errorf("%w; check that it is a PKCS #12 file with a key, and check passphrase", err)
	}
	identity := &tls.Certificate{PrivateKey: key, Leaf: leaf, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range chain {
		identity.Certificate = append(identity.Certificate, issuer.Raw)
	}
	return identity, nil
}

func (c TLSConfig) fromPEM(problems *conf.Problems) *tls.Certificate {
	certificate, certErr := read(c.Cert)
	key, keyErr := read(c.Key)
	if keyErr == nil {
		key, keyErr = decrypt(key, []byte(c.Passphrase))
	}
	problems.Merge("cert", certErr)
	problems.Merge("key", keyErr)
	if certErr != nil || keyErr != nil {
		return nil
	}
	identity, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		problems.Add("cert", "%v; cert and key must be a matching pair in PEM form", err)
		return nil
	}
	return &identity
}

// decrypt returns PEM text in which the private key is not encrypted.
func decrypt(text, passphrase []byte) ([]byte, error) {
	errPassphrase := errors.New("is encrypted, and passphrase does not open it; set the right passphrase")
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
			if err != nil {
				return nil, errPassphrase
			}
			plain, err := x509.MarshalPKCS8PrivateKey(key)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
		case x509.IsEncryptedPEMBlock(block): //nolint:staticcheck // Node.js reads this old form, so configs have it.
			plain, err := x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // As above.
			if err != nil {
				return nil, errPassphrase
			}
			return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: plain}), nil
		}
	}
	return text, nil
}
