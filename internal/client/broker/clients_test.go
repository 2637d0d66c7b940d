package broker

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/awsauth/awstest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newLog returns a logger and a way to read what it wrote.
func newLog(t *testing.T) (*slog.Logger, func() string) {
	t.Helper()
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { _ = file.Close() })
	return slog.New(slog.NewTextHandler(file, nil)), func() string { return string(must(os.ReadFile(file.Name()))) }
}

func newCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))...))
	t.Cleanup(cluster.Close)
	return cluster
}

func TestClientsShareOneSetOfPropertiesQuietly(t *testing.T) {
	p := properties(t, `"bootstrap.servers": %q, "group.id": "g", "auto.offset.reset": "earliest", "linger.ms": 1, "acks": 0, "check.crcs": false`,
		newCluster(t).ListenAddrs()[0])
	log, logged := newLog(t)
	producer := must(NewProducer(p, nil, log))
	if metadata := must(producer.Ping(t.Context())); len(metadata.Topics) != 1 {
		t.Errorf("topics: %v", metadata.Topics)
	}
	if err := producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte("v")}, nil); err != nil {
		t.Fatal(err)
	}
	if left := producer.Flush(int(stacktest.Patience.Milliseconds())); left != 0 {
		t.Errorf("%d events were not drained", left)
	}
	producer.Close()
	producer.Close()

	consumer := must(NewConsumer(p, map[string]string{"auto.offset.reset": "latest"}, map[string]string{"check.crcs": "true"}, log))
	if err := consumer.Subscribe("orders", nil); err != nil {
		t.Fatal(err)
	}
	stacktest.Eventually(t, func() error {
		if event := consumer.Poll(100); !strings.HasPrefix(fmt.Sprint(event), "orders[0]@0") {
			return fmt.Errorf("got %v, want the first message, as the user's auto.offset.reset says: %s", event, logged())
		}
		return nil
	})
	if err := consumer.Close(); err != nil || consumer.session.values["check.crcs"] != "true" || logged() != "" {
		t.Errorf("close: %v, settings: %v, log: %s", err, consumer.session.values, logged())
	}
}

// misadvertised makes a broker name an address on which it does not listen.
type misadvertised struct {
	net.Listener
	as net.Addr
}

func (l misadvertised) Addr() net.Addr { return l.as }

func TestPingTellsCausesApart(t *testing.T) {
	closed := must(stack.FreeAddr())
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	newCluster(t, kfake.ListenFn(func(string, string) (net.Listener, error) {
		return misadvertised{listener, must(net.ResolveTCPAddr("tcp", closed))}, nil
	}))
	for brokers, want := range map[string]Cause{
		"no..such:9092":          Unresolved, // An empty label fails with no query to a name server.
		closed:                   Refused,
		listener.Addr().String(): WrongListener,
		closed + "," + newCluster(t).ListenAddrs()[0]: "",
	} {
		admin := must(NewAdmin(properties(t, `"bootstrap.servers": %q`, brokers), slog.New(slog.DiscardHandler)))
		_, err := admin.Ping(t.Context())
		if failure, failed := errors.AsType[*ConnectError](err); failed != (want != "") || failed && failure.Cause != want {
			t.Errorf("%s: got %v, want %q", brokers, err, want)
		}
		admin.Close()
	}
}

func TestAnOutageIsLoggedOnce(t *testing.T) {
	log, logged := newLog(t)
	m := newMonitor(settings{brokersProperty: "a:1", "sasl.password": secret}, log)
	for i := range 50 {
		for _, line := range []string{
			"a:1/bootstrap: Connect to ipv4#127.0.0.1:1 failed: Connection refused (after %dms in state CONNECT)",
			"GroupCoordinator: a:1: Connect to ipv4#127.0.0.1:1 failed: Connection refused (after %dms in state CONNECT, 3 identical error(s) suppressed)",
			"a:1/1: Disconnected: connection closed by peer (after 6000%dms in state UP)",
		} {
			m.logged(kafka.LogEvent{Tag: "FAIL", Level: 3, Message: fmt.Sprintf(line, i)})
		}
		m.logged(kafka.LogEvent{Tag: "SESSTMOUT", Level: 4, Message: fmt.Sprintf("timed out after %d ms with %s", i, secret)})
	}
	if text := logged(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "a:1: connection refused") || strings.Contains(text, secret) {
		t.Error(text)
	}
}

func TestCloseGivesUp(t *testing.T) {
	t.Parallel()
	stuck := make(chan struct{})
	defer close(stuck)
	err := newSession(nil, slog.Default()).close(func() error { <-stuck; return nil })
	if err == nil {
		t.Error("a close that never ends is reported as a success")
	}
}

const mskMembers = `"bootstrap.servers": %q, "group.id": "g", "security.protocol": "sasl_plaintext", "sasl.mechanism": "AWS_MSK_IAM", "aws.region": "eu-west-1"`

func TestEveryClientSignsItsLoginToMSK(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	for name, connect := range map[string]func(Properties) (step, stop func()){
		"consumer": func(p Properties) (func(), func()) {
			consumer := must(NewConsumer(p, nil, nil, slog.New(slog.DiscardHandler)))
			return func() { consumer.Poll(10) }, func() { _ = consumer.Close() }
		},
		"producer": func(p Properties) (func(), func()) {
			return func() {}, must(NewProducer(p, nil, slog.New(slog.DiscardHandler))).Close
		},
	} {
		cluster, logins := newCluster(t), make(chan string, 1)
		cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
			return request.ResponseKind(), nil, true
		})
		cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
			logins <- string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
			return nil, errors.New("seen enough"), true
		})
		step, stop := connect(properties(t, mskMembers, cluster.ListenAddrs()[0]))
		stacktest.Eventually(t, func() error {
			if step(); len(logins) == 0 {
				return fmt.Errorf("the %s has not logged in", name)
			}
			return nil
		})
		stop()
		_, token, _ := strings.Cut(strings.TrimRight(<-logins, "\x01"), "auth=Bearer ")
		signed := must(url.Parse(string(must(base64.RawURLEncoding.DecodeString(token)))))
		scope := "AKIDTEST/" + must(time.Parse("20060102T150405Z", signed.Query().Get("X-Amz-Date"))).Format("20060102") + "/eu-west-1/kafka-cluster/aws4_request"
		if query := signed.Query(); query.Get("Action") != "kafka-cluster:Connect" || query.Get("X-Amz-Credential") != scope || len(query.Get("X-Amz-Signature")) != 64 {
			t.Errorf("the %s's token is %s", name, signed)
		}
	}
}

func TestMissingAWSCredentialsAreNamed(t *testing.T) {
	awstest.Isolate(t)
	admin := must(NewAdmin(properties(t, mskMembers, newCluster(t).ListenAddrs()[0]), slog.New(slog.DiscardHandler)))
	defer admin.Close()
	if _, err := admin.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "no AWS credentials") {
		t.Errorf("got %v", err)
	}
}
