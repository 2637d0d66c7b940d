package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/youmark/pkcs8"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth/awstest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

// TestNoSecretAppearsAnywhere plants a marker in every secret setting. It looks for it in all that each
// command prints, serves or stores when it works, when it is refused, when nothing answers, and when its config is wrong.
func TestNoSecretAppearsAnywhere(t *testing.T) {
	engine, ca := stacktest.Engine(t), testca.New(t, "authority")
	awstest.Isolate(t)
	t.Setenv("KEBRIDGE_LOG_LEVEL", "debug")
	client := ca.Issue(t, "bridge")
	encrypted, err := pkcs8.MarshalPrivateKey(client.Key, []byte(secretMarker), nil)
	if err != nil {
		t.Fatal(err)
	}
	closed, err := stack.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	host := func(url string) string { return strings.TrimPrefix(url, "https://") }
	topic, letters, source := plainSource(t, engine)
	index := stacktest.NewIndex(t, engine)
	fill := strings.NewReplacer(
		"$MARK", secretMarker, "$LOGIN", engineSecret, "$CLOSED", closed, "$GROUP", topic.Name,
		"$ENGINE", host(serveTLS(t, ca, ca, guardEngine(t, engine, nil))), "$REGISTRY", host(serveTLS(t, ca, ca, registrytest.New())),
		"$TLS", fmt.Sprintf(`"tls": {"ca": %q, "cert": %q, "key": %q, "passphrase": %q}`, ca.CertFile, client.CertFile,
			pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}), secretMarker),
		"$CLOUD", base64.StdEncoding.EncodeToString([]byte("0.0.1:"+strings.TrimPrefix(closed, "127.0.0.1:")+"$127$kibana")),
	)
	config := func(source, sink string) string {
		return fill.Replace(connectionConfig(source, fmt.Sprintf(`%s, "provenance": true, "defaultIndex": %q`, sink, index.Name)))
	}
	const (
		kafkaSecrets = `, "debug": "conf,security", "sasl.username": "u", "sasl.password": "$MARK", "ssl.key.password": "$MARK", "ssl.keystore.password": "$MARK",
			"sasl.oauthbearer.client.secret": "$MARK", "sasl.oauthbearer.config": "a=$MARK", "sasl.oauthbearer.extensions": "a=$MARK",
			"sasl.oauthbearer.assertion.private.key.passphrase": "$MARK", "sasl.oauthbearer.token.endpoint.url": "http://u:$MARK@$CLOSED/?k=$MARK"`
		absentKafka = `"bootstrap.servers": "$CLOSED", "group.id": "$GROUP", "topics": ["$GROUP"], "security.protocol": "sasl_plaintext",
			"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.client.id": "id"` + kafkaSecrets
	)
	// A registry takes one login, so the one that works has it in its address, and the others in auth.
	registry := func(address string) string {
		login := `"url": "https://` + address + `", "auth": {"username": "u", "password": "$MARK"}`
		if address == "$REGISTRY" {
			login = `"url": "https://u:$MARK@` + address + `"`
		}
		return `, "schemaRegistry": {` + login + `, "headers": {"X-Key": "$MARK"}, $TLS}`
	}
	source += `, "security.protocol": "plaintext"` + kafkaSecrets
	validate := func(t *testing.T, config string, want int) {
		t.Helper()
		for _, args := range [][]string{{"validate", "--connect"}, {"validate", "--connect", "--json"}} {
			stdout, stderr, code := stacktest.Output(t, config, args...)
			if wantNoSecret(t, stdout+stderr); code != want {
				t.Errorf("%v: exit code %d, want %d\n%s%s", args, code, want, stdout, stderr)
			}
		}
	}

	t.Run("working", func(t *testing.T) {
		text := config(source+registry("$REGISTRY"), `"node": "https://u:$MARK@$ENGINE/search?token=$LOGIN", "httpAuth": "u:$MARK", "headers": {"X-Key": "$MARK"},
			"auth": {"apiKey": {"id": "id", "api_key": "$LOGIN"}, "bearer": "$MARK", "username": "u", "password": "$MARK"}, $TLS`)
		validate(t, text, 0)
		topic.Produce(&kgo.Record{Value: registrytest.Frame(7, nil), Headers: []kgo.RecordHeader{{Key: "Authorization", Value: []byte(secretMarker)}}})
		bridge := runMonitored(t, text)
		index.WaitCount(2)
		letters.WaitCount(1)
		wantNoSecretFromBridge(t, bridge)
		wantNoSecretFromCommands(t, text, topic.Name, outage{})
		offsets, err := topic.Client.Admin.FetchOffsets(t.Context(), topic.Name)
		wantNoSecret(t, fmt.Sprint(index.Documents(), letters.Documents(), index.Call(http.MethodGet, "", ""), offsets, err))

		// A mask keeps headers out of dead letters, so it would have weakened the checks above.
		const mask = `"transformConfig": {"filters": [{"type": "mask", "fields": ["n"], "key": "` + secretMarker + `-of-the-mask"}]}`
		stdout, stderr, _ := stacktest.Output(t, strings.Replace(text, `"transformConfig": {}`, mask, 1), "preview", "--last", "3", "--explain")
		if wantNoSecret(t, stdout+stderr); !strings.Contains(stdout, "mask: changed") {
			t.Errorf("the mask did not run:\n%s%s", stdout, stderr)
		}
	})

	for name, test := range map[string]struct {
		source, sink string
		down         outage
	}{
		"refused":        {source, `"host": {"host": "$ENGINE", "path": "search", "auth": "u:$MARK", "query": {"k": "$MARK"}, "headers": {"X-Key": "$MARK"}}, $TLS`, outage{toEngine, "401"}},
		"refused by AWS": {source, `"node": "$ENGINE/search", "aws": {"region": "eu-west-1", "accessKeyId": "$MARK", "secretAccessKey": "$MARK", "sessionToken": "$MARK"}, $TLS`, outage{toEngine, "401"}},
		"no Kafka":       {absentKafka + registry("$CLOSED"), fmt.Sprintf(`"node": %q`, engine), outage{toKafka, "no token"}},
		"no engine":      {source, `"cloud": {"id": "a:$CLOUD", "username": "u", "password": "$MARK"}`, outage{toEngine, "connection refused"}},
		"no proxy":       {source, `"node": "http://u:$MARK@$CLOSED/?k=$MARK", "proxy": "http://u:$MARK@$CLOSED"`, outage{toEngine, "cannot reach the proxy"}},
	} {
		t.Run(name, func(t *testing.T) {
			text := config(test.source, test.sink)
			validate(t, text, 1)
			bridge := runMonitored(t, text)
			bridge.waitFor("/readyz", http.StatusServiceUnavailable, test.down.cause)
			wantNoSecretFromBridge(t, bridge)
			wantNoSecretFromCommands(t, text, topic.Name, test.down)
		})
	}

	t.Run("mistaken", func(t *testing.T) {
		validate(t, config(`"bootstrap.servers": "u:$MARK@$CLOSED", "sasl.jaas.config": "$MARK", "sasl.pasword": "$MARK", "ssl.key.location": "$MARK",
			"schemaRegistry": {"url": "https://u:1/$MARK@$CLOSED", "auth": "u:$MARK"}`,
			`"nodes": ["https://u:1/$MARK@$CLOSED", "u:$MARK@$CLOSED"], "httpAuth": "$MARK", "auth": {"apiKey": {"api_key": "$MARK"}, "pasword": "$MARK", "bearer": "\u0001$MARK"},
			"proxy": "u:%$MARK@$CLOSED", "headers": {"Authorization: $MARK": ""}, "tls": {"ca": "$MARK", "pfx": "$MARK"}`), 2)
		validate(t, config(source+`, "ssl.key.pem": $MARK`, `"node": "$CLOSED"`), 2)
	})
}
