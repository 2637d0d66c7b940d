package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/testca"
)

// plainSource makes a topic with two messages, and the members of a sourceConfig that reads it in a group of the same name.
func plainSource(t *testing.T, engine string) (topic *stacktest.Topic, letters *stacktest.Index, members string) {
	t.Helper()
	topic = stacktest.NewTopic(t, stacktest.Kafka(t), 1)
	topic.ProduceValues(`{"n":1}`, `{"n":2}`)
	letters = stacktest.NamedIndex(t, engine, "kebridge-dead-letters-"+topic.Name)
	return topic, letters, fmt.Sprintf(`"metadata.broker.list": %q, "topics": [%q], "group.id": %[2]q`, topic.Broker, topic.Name)
}

func TestEveryLoginReachesAGuardedEngine(t *testing.T) {
	engine, ca := stacktest.Engine(t), testca.New(t, "search authority")
	guard, client := guardEngine(t, engine, nil), ca.Issue(t, "bridge")
	node, mutual := serveTLS(t, ca, nil, guard)+"/search", serveTLS(t, ca, ca, guard)+"/search"
	dead, err := stack.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	fingerprint := strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(ca.Certificate.Raw)), " ", ":")
	for name, sink := range map[string]string{
		"basic, own CA and a dead node": fmt.Sprintf(`"nodes": [%q, "https://%s"], "auth": {"username": "bridge", "password": %q}, "tls": {"ca": %q}`,
			node, dead, engineSecret, ca.CertFile),
		"API key and fingerprint": fmt.Sprintf(`"node": %q, "auth": {"apiKey": {"id": "id", "api_key": %q}}, "caFingerprint": %q`,
			node, engineSecret, fingerprint),
		"encoded API key and gzip": fmt.Sprintf(`"node": %q, "auth": {"apiKey": %q}, "compression": "gzip", "ssl": {"rejectUnauthorized": false}`,
			node, base64.StdEncoding.EncodeToString([]byte("id:"+engineSecret))),
		"bearer and client certificate": fmt.Sprintf(`"node": %q, "auth": {"bearer": %q}, "tls": {"ca": %q, "cert": %q, "key": %q}`,
			mutual, engineSecret, ca.CertPEM, client.CertFile, client.KeyFile),
	} {
		t.Run(name, func(t *testing.T) {
			_, _, source := plainSource(t, engine)
			index := stacktest.NewIndex(t, engine)
			bridge := stacktest.Run(t, connectionConfig(source, fmt.Sprintf(`%s, "defaultIndex": %q`, sink, index.Name)))
			index.WaitCount(2)
			wantNoSecret(t, bridge.Logs())
		})
	}
}

func TestValidateNamesWhatKeepsItFromTheEngine(t *testing.T) {
	engine, ca := stacktest.Engine(t), testca.New(t, "search authority")
	_, letters, source := plainSource(t, engine)
	index := stacktest.NewIndex(t, engine)
	index.Call(http.MethodPut, "", "")
	readOnly := guardEngine(t, engine, func(r *http.Request) bool { return r.Method != http.MethodGet })
	node, mutual := serveTLS(t, ca, nil, readOnly), serveTLS(t, ca, ca, readOnly)
	closed, err := stack.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	login := func(address, password string) string {
		return fmt.Sprintf(`"node": %q, "tls": {"ca": %q}, "httpAuth": "bridge:%s"`, address, ca.CertFile, password)
	}
	for name, test := range map[string]struct{ sink, subject, status, cause, remedy string }{
		"nothing": {fmt.Sprintf(`"node": %q`, engine), "index " + index.Name, "ok", "exists", "may be written"},
		// An empty label fails with no query to a name server.
		"unknown name":          {`"node": "http://no..such:9200"`, "engine", "failed", "does not resolve", "spelling"},
		"closed port":           {login(closed, engineSecret), "engine", "failed", "connection refused", "is running"},
		"untrusted":             {fmt.Sprintf(`"node": %q`, node), "engine", "failed", "not trusted", "tls.ca"},
		"no client certificate": {login(mutual, engineSecret), "engine", "failed", "client certificate", mutual},
		"no TLS":                {login(strings.Replace(node, "https", "http", 1), engineSecret), "engine", "failed", "status 400", "scheme"},
		"no prefix":             {login(node, engineSecret), "engine", "failed", "status 404", "path"},
		"wrong password":        {login(node+"/search", secretMarker), "engine", "failed", "login was refused", "sinkConfig.auth"},
		"no writing":            {login(node+"/search", engineSecret), "index " + index.Name, "failed", "may not write", "grant"},
		"no dead letters":       {login(node+"/search", engineSecret), "index " + letters.Name, "failed", "may not create", "grant"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("NO_PROXY", "*")
			wantFinding(t, connectionConfig(source, fmt.Sprintf(`%s, "defaultIndex": %q`, test.sink, index.Name)), test.subject, test.status, test.cause, test.remedy)
		})
	}
	if status, _ := stacktest.Request(t, http.MethodGet, letters.URL(), ""); status != http.StatusNotFound || index.Count() != 0 {
		t.Errorf("validate has changed the engine: dead letters answer %d, and the index has %d documents", status, index.Count())
	}
}

func TestANodeBridgeConfigRunsUnchanged(t *testing.T) {
	engine, ca := stacktest.Engine(t), testca.New(t, "search authority")
	_, _, source := plainSource(t, engine)
	index := stacktest.NewIndex(t, engine)
	extra := stacktest.NamedIndex(t, engine, index.Name+"myextraindex")
	config := fmt.Sprintf(`{
		"sourceConfig": {
			%s, "client.id": "bridge", "event_cb": true, "rebalance_cb": true, "offset_commit_cb": true, "dr_cb": true,
			"enable.auto.commit": true, "auto.commit.enable": false, "auto.commit.interval.ms": 100, "auto.offset.reset": "earliest",
			"socket.keepalive.enable": true, "api.version.request": true, "compression.codec": "snappy", "retry.backoff.ms": 200,
			"message.send.max.retries": 10, "queue.buffering.max.messages": 100000, "queue.buffering.max.ms": 1000,
			"batch.num.messages": 1e6, "fetch.min.bytes": 1, "fetch.message.max.bytes": 1048576, "queued.min.messages": 1000
		},
		"transformConfig": {
			"%sMyExtraIndex": {"indexSettings": {"number_of_shards": 1}, "indexMappings": {"properties": {"n": {"type": "short"}}}}
		},
		"sinkConfig": {
			"hosts": [{"protocol": "https", "host": "127.0.0.1", "port": %s, "path": "/search"}], "httpAuth": "bridge:%s",
			"ssl": {"ca": %q, "rejectUnauthorized": true, "secureProtocol": "TLSv1_2_method"},
			"log": "error", "apiVersion": "6.8", "requestTimeout": 60000, "pingTimeout": 3000, "deadTimeout": 60000, "maxRetries": 3,
			"maxSockets": 10, "keepAlive": true, "keepAliveInterval": 1000, "sniffOnStart": false, "sniffInterval": false,
			"sniffOnConnectionFault": false, "suggestCompression": true, "selector": "roundRobin", "plugins": [],
			"defaultIndex": %[2]q, "indexSettings": {%[2]q: {"number_of_replicas": 0}}, "indexMappings": {%[2]q: {"properties": {"n": {"type": "byte"}}}}
		}
	}`, source, index.Name, strings.TrimPrefix(serveTLS(t, ca, nil, guardEngine(t, engine, nil)), "https://127.0.0.1:"), engineSecret, ca.CertPEM)
	bridge := stacktest.Run(t, config)
	index.WaitCount(2)
	for x, want := range map[*stacktest.Index]string{index: "byte", extra: "short"} {
		if got := x.Call(http.MethodGet, "/_mapping", "").Get("*.mappings.properties.n.type").Str; got != want {
			t.Errorf("%s maps n as %q, want %s", x.Name, got, want)
		}
	}
	if logs := bridge.Logs(); strings.Count(logs, "have no effect") != 1 || !strings.Contains(logs, "rebalance_cb, apiVersion") {
		t.Errorf("the log does not name the ignored settings in one line:\n%s", logs)
	}
}
