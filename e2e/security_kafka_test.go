package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func TestSecuredKafka(t *testing.T) {
	k, engine := startSecuredKafka(t), stacktest.Engine(t)
	client, tokens := k.ca.Issue(t, "bridge"), startTokenEndpoint(t, k.ca)
	at := func(broker, protocol string) string {
		return fmt.Sprintf(`"bootstrap.servers": %q, "security.protocol": %q, "ssl.ca.location": %q`, broker, protocol, k.ca.CertFile)
	}
	password := func(mechanism, user, password string) string {
		return fmt.Sprintf(`, "sasl.mechanism": %q, "sasl.username": %q, "sasl.password": %q`, mechanism, user, password)
	}
	oidc := func(secret string) string {
		return at(k.login, "sasl_ssl") + fmt.Sprintf(`, "sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.method": "oidc",
			"sasl.oauthbearer.token.endpoint.url": "%s?key=%s", "sasl.oauthbearer.client.id": "oidc", "sasl.oauthbearer.client.secret": %q`,
			tokens, secretMarker, secret)
	}
	scram := password("SCRAM-SHA-512", "scram", kafkaPassword)
	trustTokens := fmt.Sprintf(`, "https.ca.location": %q`, k.ca.CertFile)
	config := func(login, topic, group, index, sink string) string {
		return connectionConfig(fmt.Sprintf(`%s, "topics": [%q], "group.id": %q`, login, topic, group),
			fmt.Sprintf(`"node": %q, "defaultIndex": %q%s`, engine, index, sink))
	}

	for user, login := range map[string]string{
		"scram":     at(k.login, "SASL_SSL") + scram,
		"plain":     at(k.login, "sasl_ssl") + password("PLAIN", "plain", kafkaPassword),
		"oidc":      oidc(kafkaPassword) + trustTokens,
		"CN=bridge": at(k.mutual, "ssl") + fmt.Sprintf(`, "ssl.certificate.location": %q, "ssl.key.pem": %q`, client.CertFile, client.KeyPEM),
	} {
		t.Run("the least ACLs suffice for "+user, func(t *testing.T) {
			topic, group, index := stacktest.NewTopic(t, k.Addr, 1), stacktest.Name(t), stacktest.NewIndex(t, engine)
			stacktest.NamedIndex(t, engine, "kebridge-dead-letters-"+group)
			k.allow(t, user, kadm.NewACLs().Topics(topic.Name).Groups(group), kadm.OpRead)
			topic.ProduceValues(`{"n":1}`, `{"n":2}`)
			text := config(login+`, "debug": "conf,security"`, topic.Name, group, index.Name, "")
			wantFinding(t, text, "group "+group, "ok")
			bridge := stacktest.Run(t, text)
			index.WaitCount(2)
			topic.WaitCommitted(group)
			if code := bridge.Terminate(); code != 0 {
				t.Errorf("exit code %d", code)
			}
			if strings.Contains(bridge.Logs(), "may not write") {
				t.Error("the log asks for a right to write, which a bridge that only reads does not need")
			}
			wantNoSecret(t, bridge.Logs())
			if keyLine := strings.Split(client.KeyPEM, "\n")[1]; strings.Contains(bridge.Logs(), keyLine) {
				t.Error("the private key is in the log")
			}
		})
	}

	t.Run("the system's authorities vouch for a token endpoint", func(t *testing.T) {
		t.Setenv("SSL_CERT_FILE", k.ca.CertFile)
		wantFinding(t, config(oidc(kafkaPassword), "orders", "g", stacktest.Name(t), ""), "kafka", "ok")
	})

	t.Run("dead letters go through the same login", func(t *testing.T) {
		topic, letters, group := stacktest.NewTopic(t, k.Addr, 1), stacktest.NewTopic(t, k.Addr, 1), stacktest.Name(t)
		k.allow(t, "scram", kadm.NewACLs().Topics(topic.Name, letters.Name).Groups(group), kadm.OpRead)
		text := config(at(k.clearLogin, "sasl_plaintext")+scram, topic.Name, group, stacktest.NewIndex(t, engine).Name,
			fmt.Sprintf(`, "onReject": "deadLetter", "deadLetter": {"topic": %q}`, letters.Name))
		wantFinding(t, text, "topic "+letters.Name, "failed", "lacks Write")
		k.allow(t, "scram", kadm.NewACLs().Topics(letters.Name), kadm.OpWrite)
		wantFinding(t, text, "topic "+letters.Name, "ok")
		topic.ProduceValues("\x00\xff")
		stacktest.Run(t, text)
		topic.WaitCommitted(group)
		records := letters.Records()
		if len(records) != 1 {
			t.Fatalf("%d dead letters", len(records))
		}
		wantNoSecret(t, fmt.Sprintf("%s %s", records[0].Headers, records[0].Value))
	})

	closed, err := stack.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	stacktest.CreateTopic(t, k.Addr, "orders", 1, nil)
	k.allow(t, "plain", kadm.NewACLs().Topics("orders").Groups("g"), kadm.OpDescribe)
	stranger := at(k.login, "sasl_ssl") + password("PLAIN", "stranger", kafkaPassword)
	onlooker := at(k.login, "sasl_ssl") + password("PLAIN", "plain", kafkaPassword)
	untrusting := fmt.Sprintf(`"bootstrap.servers": %q, "security.protocol": "sasl_ssl"`, k.login) + scram
	for name, test := range map[string]struct{ login, topic, subject, status, cause, remedy string }{
		// An empty label fails with no query to a name server.
		"unknown name":          {at("no..such:9092", "ssl"), "orders", "kafka", "failed", "does not resolve", "spelling"},
		"closed port":           {at(closed, "ssl"), "orders", "kafka", "failed", "connection refused", "is running"},
		"untrusted":             {untrusting, "orders", "kafka", "failed", "not trusted", "ssl.ca.location"},
		"no client certificate": {at(k.mutual, "ssl"), "orders", "kafka", "failed", "client certificate", "ssl.key.location"},
		"wrong password":        {at(k.login, "sasl_ssl") + password("SCRAM-SHA-512", "scram", secretMarker), "orders", "kafka", "failed", "login was refused", "sasl.password"},
		"wrong mechanism":       {at(k.login, "sasl_ssl") + password("SCRAM-SHA-256", "scram", kafkaPassword), "orders", "kafka", "failed", "does not offer", "SCRAM-SHA-512"},
		"no TLS":                {at(k.login, "plaintext"), "orders", "kafka", "failed", "wrong protocol", "security.protocol"},
		"needless TLS":          {at(k.Addr, "ssl"), "orders", "kafka", "failed", "wrong protocol", "security.protocol"},
		"no login":              {at(k.login, "ssl"), "orders", "kafka", "failed", "want a login", `"sasl_ssl"`},
		"wrong client secret":   {oidc(secretMarker) + trustTokens, "orders", "kafka", "failed", "invalid_client", "secret"},
		"untrusted provider":    {oidc(kafkaPassword), "orders", "kafka", "failed", "no token", "https.ca.location"},
		"no ACL on the topic":   {stranger, "orders", "topic orders", "failed", "missing permission", "--operation Read --topic"},
		"topic only visible":    {onlooker, "^ord", "topic ^ord", "failed", "missing permission", `--topic "orders"`},
		"group only visible":    {onlooker, "orders", "group g", "failed", "missing permission", "--operation Read --group"},
		"missing topic":         {at(k.Addr, "plaintext"), "odrers", "topic odrers", "failed", "does not exist", `did you mean "orders"`},
		"idle pattern":          {at(k.Addr, "plaintext"), "^none", "topic ^none", "warning", "matches no topic", "check the pattern"},
	} {
		t.Run("validate names "+name, func(t *testing.T) {
			wantFinding(t, config(test.login, test.topic, "g", stacktest.Name(t), ""), test.subject, test.status, test.cause, test.remedy)
		})
	}

	t.Run("validate names a wrong advertised listener", func(t *testing.T) {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		cluster.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			response := kmsg.NewPtrMetadataResponse()
			response.SetVersion(request.GetVersion())
			response.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(netip.MustParseAddrPort(closed).Port())}}
			return response, nil, true
		})
		wantFinding(t, config(at(cluster.ListenAddrs()[0], "plaintext"), "orders", "g", stacktest.Name(t), ""), "kafka", "failed", "advertises", "advertised.listeners")
	})
}
