package transport

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

const secret = "Xq7marker"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func config(t *testing.T, members string, args ...any) (c TLSConfig) {
	t.Helper()
	if err := conf.Decode(fmt.Appendf(nil, "{"+members+"}", args...), &c); err != nil {
		t.Fatal(err)
	}
	return c
}

// serve answers with the name in the client's certificate, or "anonymous".
func serve(t *testing.T, settings *tls.Config) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := "anonymous"
		if presented := r.TLS.PeerCertificates; len(presented) > 0 {
			name = presented[0].Subject.CommonName
		}
		fmt.Fprint(w, name)
	}))
	server.TLS, server.Config.ErrorLog = settings, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// get returns the answer, or the explanation of the failure.
func get(transport http.RoundTripper, url string) string {
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return Explain(err)
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestHandshakes(t *testing.T) {
	ca, other := testca.New(t, "ours"), testca.New(t, "theirs")
	server, client := ca.Issue(t, "server", "127.0.0.1"), ca.Issue(t, "client")
	open, mutual := serve(t, server.Server(nil)), serve(t, server.Server(ca))
	misnamed := serve(t, ca.Issue(t, "server", "search.test").Server(nil))
	// This server shows a copy of our authority, which did not issue its certificate.
	borrowed := other.Issue(t, "server", "127.0.0.1").Server(nil)
	borrowed.Certificates[0].Certificate[1] = ca.Certificate.Raw
	plain := httptest.NewServer(nil)
	defer plain.Close()

	pin := func(id *testca.Identity) TLSConfig {
		return TLSConfig{ServerName: "127.0.0.1", Pin: new(Fingerprint(sha256.Sum256(id.Certificate.Raw)))}
	}
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(client.Key, []byte(secret), nil))})
	pfx := must(pkcs12.Modern.Encode(client.Key, client.Certificate, nil, secret))
	trusting := fmt.Sprintf(`"ca": %q, `, ca.CertFile)
	for name, test := range map[string]struct {
		config    TLSConfig
		url, want string
	}{
		"default":           {TLSConfig{}, open, `not trusted (issued by "CN=ours"); set tls.ca`},
		"verification off":  {config(t, `"rejectUnauthorized": false`), open, "anonymous"},
		"several as text":   {config(t, `"ca": [%q, %q]`, other.CertPEM, ca.CertPEM), open, "anonymous"},
		"escaped text":      {config(t, `"ca": %q`, strings.ReplaceAll(ca.CertPEM, "\n", `\n`)), open, "anonymous"},
		"file from Windows": {config(t, `"ca": %q`, write(t, filepath.Join(t.TempDir(), "ca"), "\ufeff"+strings.ReplaceAll(ca.CertPEM, "\n", "\r\n"))), open, "anonymous"},
		"another name":      {config(t, `"ca": %q`, ca.CertFile), misnamed, "for another name"},
		"servername":        {config(t, trusting+`"servername": "search.test"`), misnamed, "anonymous"},
		"no TLS":            {TLSConfig{}, strings.Replace(plain.URL, "http", "https", 1), "does not speak TLS"},
		"no identity":       {config(t, `"ca": %q`, ca.CertFile), mutual, "client certificate"},
		"cert and key":      {config(t, trusting+`"cert": %q, "key": %q`, client.CertFile, client.KeyPEM), mutual, "client"},
		"encrypted key":     {config(t, trusting+`"cert": %q, "key": %q, "passphrase": %q`, client.CertFile, encrypted, secret), mutual, "client"},
		"pfx":               {config(t, trusting+`"pfx": %q, "passphrase": %q`, base64.StdEncoding.EncodeToString(pfx), secret), mutual, "client"},
		"pinned authority":  {pin(ca), open, "anonymous"},
		"pinned server":     {pin(server), open, "anonymous"},
		"another pin":       {pin(other), open, "matches caFingerprint"},
		"pin, another name": {pin(ca), misnamed, "for another name"},
		"pin, no chain":     {pin(ca), serve(t, borrowed), "not trusted"},
	} {
		got := get(must(test.config.NewTransport(&http.Transport{})), test.url)
		if got != test.want && (!strings.Contains(test.want, " ") || !strings.Contains(got, test.want)) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestMistakesGetTheirPathAndNoSecret(t *testing.T) {
	ca := testca.New(t, "ca")
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(ca.Key, []byte("right"), nil))})
	for want, c := range map[string]TLSConfig{
		"ca: open absent.pem: no such": config(t, `"ca": "absent.pem"`),
		"ca: holds no certificate":     config(t, `"ca": %q`, ca.KeyFile),
		"key: is missing":              config(t, `"cert": %q`, ca.CertFile),
		"key: open the file":           config(t, `"cert": %q, "key": %q`, ca.CertFile, secret),
		"key: is encrypted":            config(t, `"cert": %q, "key": %q, "passphrase": %q`, ca.CertFile, encrypted, secret),
		"matching pair":                config(t, `"cert": %q, "key": %q`, ca.CertFile, testca.New(t, "other").KeyFile),
		"PKCS #12":                     config(t, `"pfx": %q, "passphrase": %q`, ca.CertFile, secret),
	} {
		_, err := c.Build()
		if _, ok := errors.AsType[conf.Problems](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRotatedFilesArePickedUp(t *testing.T) {
	oldCA, ca := testca.New(t, "old"), testca.New(t, "new")
	url := serve(t, ca.Issue(t, "server", "127.0.0.1").Server(ca))
	first, second := ca.Issue(t, "first"), ca.Issue(t, "second")
	transport := must(config(t, `"ca": %q, "cert": %q, "key": %q`, oldCA.CertFile, first.CertFile, first.KeyFile).NewTransport(&http.Transport{}))
	for _, step := range []struct{ path, content, want string }{
		{oldCA.CertFile, oldCA.CertPEM, "not trusted"},
		{oldCA.CertFile, ca.CertPEM, "first"},
		{first.CertFile, second.CertPEM, "first"}, // The key is not there yet.
		{first.KeyFile, second.KeyPEM, "second"},
	} {
		write(t, step.path, step.content)
		transport.checked = time.Time{}
		if got := get(transport, url); !strings.Contains(got, step.want) {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
}
