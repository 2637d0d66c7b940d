package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

// secretMarker is part of every secret in these tests, so that one search finds any that leaks.
const secretMarker = "Xq7marker"

const kafkaPassword = secretMarker + "-kafka"

// securedKafka is a broker with ACLs. Its plain listener, at Addr, is the administrator's.
type securedKafka struct {
	*stack.Kafka
	ca *testca.Identity
	// login is SASL_SSL, clearLogin is SASL_PLAINTEXT, and mutual demands a client certificate.
	login, clearLogin, mutual string
}

// startSecuredKafka knows the SCRAM user "scram", and the PLAIN users "plain" and "stranger".
func startSecuredKafka(t *testing.T) *securedKafka {
	t.Helper()
	stacktest.NeedServers(t)
	ca := testca.New(t, "kafka authority")
	server := ca.Issue(t, "broker", "127.0.0.1")
	keystore := filepath.Join(t.TempDir(), "keystore.pem")
	if err := os.WriteFile(keystore, []byte(server.KeyPEM+server.CertPEM), 0o600); err != nil {
		t.Fatal(err)
	}
	const modules = "org.apache.kafka.common.security."
	scram := modules + "scram.ScramLoginModule required;"
	broker, err := stack.StartKafka(t.Context(), stack.KafkaOptions{
		Listeners:  map[string]string{"LOGIN": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT", "MUTUAL": "SSL"},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-512=[name=scram,password=" + kafkaPassword + "]"},
		Properties: map[string]string{
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS",

			"ssl.keystore.type": "PEM", "ssl.keystore.location": keystore,
			"ssl.truststore.type": "PEM", "ssl.truststore.location": ca.CertFile,
			"listener.name.mutual.ssl.client.auth": "required",

			"listener.name.login.sasl.enabled.mechanisms":        "SCRAM-SHA-512,PLAIN,OAUTHBEARER",
			"listener.name.clear.sasl.enabled.mechanisms":        "SCRAM-SHA-512",
			"listener.name.login.scram-sha-512.sasl.jaas.config": scram,
			"listener.name.clear.scram-sha-512.sasl.jaas.config": scram,
			"listener.name.login.plain.sasl.jaas.config": fmt.Sprintf(
				modules+"plain.PlainLoginModule required user_plain=%q user_stranger=%[1]q;", kafkaPassword),
			"listener.name.login.oauthbearer.sasl.jaas.config": modules +
				`oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Close() })
	return &securedKafka{broker, ca, broker.Listeners["LOGIN"], broker.Listeners["CLEAR"], broker.Listeners["MUTUAL"]}
}

// allow adds ACLs for a user, and waits until the broker applies them.
func (k *securedKafka) allow(t *testing.T, user string, acls *kadm.ACLBuilder, operation kadm.ACLOperation) {
	t.Helper()
	admin := stacktest.Client(t, k.Addr).Admin
	acls.Allow("User:" + user).AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation)
	if _, err := admin.CreateACLs(t.Context(), acls); err != nil {
		t.Fatal(err)
	}
	stacktest.Eventually(t, func() error {
		found, err := admin.DescribeACLs(t.Context(), acls)
		for _, result := range found {
			if len(result.Described) == 0 {
				return fmt.Errorf("no ACL yet for %s: %w", user, result.Err)
			}
		}
		return err
	})
}

// startTokenEndpoint stands in for an OIDC provider. Its tokens are unsigned, and name the client.
func startTokenEndpoint(t *testing.T, ca *testca.Identity) string {
	t.Helper()
	server := serveTLS(t, ca, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, secret, _ := r.BasicAuth()
		if secret != kafkaPassword {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":%q,"iat":%d,"exp":%d}`, client, time.Now().Unix()-5, time.Now().Unix()+3600)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s.%s."}`, encode([]byte(`{"alg":"none"}`)), encode(claims))
	}))
	return server + "/token"
}

// serveTLS presents a certificate of ca. With clients, it demands a certificate of that authority.
func serveTLS(t *testing.T, ca, clients *testca.Identity, handler http.Handler) string {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = ca.Issue(t, "server", "127.0.0.1").Server(clients), log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// engineSecret is the password of the user "bridge", the API key named "id", and the bearer token.
const engineSecret = secretMarker + "-engine"

// guardEngine serves an engine under /search to those who log in, and refuses what forbidden matches.
// Its refusals echo the request's headers, as careless proxies do.
func guardEngine(t *testing.T, engine string, forbidden func(*http.Request) bool) http.Handler {
	t.Helper()
	target, err := url.Parse(engine)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(user string) string { return base64.StdEncoding.EncodeToString([]byte(user + ":" + engineSecret)) }
	logins := []string{"Basic " + encode("bridge"), "ApiKey " + encode("id"), "Bearer " + engineSecret}
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.RawQuery = strings.Replace(r.Out.URL.RawQuery, "token="+engineSecret, "", 1)
	}}
	return http.StripPrefix("/search", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !slices.Contains(logins, r.Header.Get("Authorization")):
			http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusUnauthorized)
		case forbidden != nil && forbidden(r):
			http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusForbidden)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
}

// connectionConfig is a config with the given members in sourceConfig and sinkConfig, and no others.
func connectionConfig(source, sink string) string {
	return `{"sourceConfig": {` + source + `}, "transformConfig": {}, "sinkConfig": {` + sink + `}}`
}

// wantFinding runs validate --connect, and expects one finding about the subject to have the status and the words.
func wantFinding(t *testing.T, config, subject, status string, words ...string) {
	t.Helper()
	stdout, stderr, code := stacktest.Output(t, config, "validate", "--connect", "--json")
	wantNoSecret(t, stdout+stderr)
	if failed := strings.Contains(stdout, `"status":"failed"`); failed != (code == 1) || gjson.Get(stdout, "ok").Bool() != (code == 0) {
		t.Errorf("exit code %d after %s%s", code, stdout, stderr)
	}
	found := gjson.Get(stdout, fmt.Sprintf("checks.#(subject==%q)", subject))
	lacks := func(word string) bool { return !strings.Contains(found.Get("detail").Str, word) }
	if found.Get("status").Str != status || slices.ContainsFunc(words, lacks) {
		t.Errorf("want %s to be %s with %q, got %s%s", subject, status, words, stdout, stderr)
	}
}

// wantNoSecret looks for the marker as it is, and in base64 at any alignment.
func wantNoSecret(t *testing.T, output string) {
	t.Helper()
	forms := []string{secretMarker}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secretMarker[shift:][:6])))
	}
	for line := range strings.Lines(output) {
		if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(line, form) }) {
			t.Errorf("a secret is in: %s", line)
		}
	}
}
