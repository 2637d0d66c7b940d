package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// KafkaVersion is the Apache Kafka release that StartKafka runs.
const KafkaVersion = "4.4.0"

// KafkaOptions adjusts a broker. The zero value suits most tests.
type KafkaOptions struct {
	// Listeners maps the names of further listeners to their protocols, such as "SECURE": "SASL_SSL".
	Listeners map[string]string
	// Properties adds to or overrides the broker's properties.
	Properties map[string]string
	// FormatArgs go to the storage tool, such as "--add-scram", "SCRAM-SHA-512=[name=a,password=b]".
	FormatArgs []string
	// Sustained keeps the JVM's optimising compiler: a slower start, and faster under long load.
	Sustained bool
}

// Kafka is one KRaft node. It never creates a topic by itself.
type Kafka struct {
	Server
	// Addr is the host:port of the plaintext listener.
	Addr string
	// Listeners has the host:port of each listener by name.
	Listeners map[string]string
}

// kafkaRole is a node's part in its cluster.
type kafkaRole struct {
	id                 int32
	broker, controller bool
	// quorum is the address of the cluster's one controller.
	quorum string
	ready  func(context.Context, *Kafka) error
}

// controllerID is the node id of a cluster's controller, and so of a node that runs alone.
const controllerID = 1

// StartKafka fetches and starts a node that is both broker and controller, and returns when it answers.
func StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	quorum, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	return startKafkaNode(ctx, options, kafkaRole{id: controllerID, broker: true, controller: true, quorum: quorum, ready: coordinates})
}

func startKafkaNode(ctx context.Context, options KafkaOptions, role kafkaRole) (*Kafka, error) {
	javaHome, err := installedJava(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := kafkaJars(ctx)
	if err != nil {
		return nil, err
	}
	java := func(args ...string) *exec.Cmd { return javaCommand(javaHome, jars, options.Sustained, args...) }
	k := &Kafka{Server: Server{Name: "kafka"}}
	err = k.launch(ctx, func() error {
		config := filepath.Join(k.Dir, "server.properties")
		k.command = func() *exec.Cmd { return java("kafka.Kafka", config) }
		k.ready = func(ctx context.Context) error { return role.ready(ctx, k) }
		placement, err := k.place(role, options.Listeners)
		if err != nil {
			return err
		}
		if err := writeSettings(config, "=", k.properties(), placement, options.Properties); err != nil {
			return err
		}
		format := []string{"kafka.tools.StorageTool", "format", "--config", config, "--cluster-id", "a2VicmlkZ2UtdGVzdGluZw"}
		return fetch.Run(java(append(format, options.FormatArgs...)...))
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// place picks an address for each listener, and returns the properties that declare them and the node's role.
func (k *Kafka) place(role kafkaRole, extra map[string]string) (map[string]string, error) {
	protocols := map[string]string{"PLAINTEXT": "PLAINTEXT"}
	maps.Copy(protocols, extra)
	k.Listeners = map[string]string{}
	var roles, listeners []string
	protocolMap := []string{"CONTROLLER:PLAINTEXT"}
	for name, protocol := range protocols {
		protocolMap = append(protocolMap, name+":"+protocol)
	}
	if role.broker {
		roles = append(roles, "broker")
		for name := range protocols {
			addr, err := FreeAddr()
			if err != nil {
				return nil, err
			}
			k.Listeners[name] = addr
		}
	}
	if role.controller {
		roles = append(roles, "controller")
		k.Listeners["CONTROLLER"] = role.quorum
	}
	for name, addr := range k.Listeners {
		listeners = append(listeners, name+"://"+addr)
	}
	k.Addr = k.Listeners["PLAINTEXT"]
	return map[string]string{
		"node.id":                        fmt.Sprint(role.id),
		"process.roles":                  strings.Join(roles, ","),
		"listeners":                      strings.Join(listeners, ","),
		"advertised.listeners":           strings.Join(listeners, ","),
		"listener.security.protocol.map": strings.Join(protocolMap, ","),
		"controller.listener.names":      "CONTROLLER",
		"controller.quorum.voters":       fmt.Sprintf("%d@%s", controllerID, role.quorum),
		"inter.broker.listener.name":     "PLAINTEXT",
	}, nil
}

func (k *Kafka) properties() map[string]string {
	return map[string]string{
		"log.dirs":                  filepath.Join(k.Dir, "data"),
		"auto.create.topics.enable": "false",
		// Tests choose their records' timestamps, and an old one must not expire.
		"log.retention.ms":               "-1",
		"log.cleaner.dedupe.buffer.size": "8388608",
		// A killed broker cannot register again until its old session has expired.
		"broker.session.timeout.ms":    "6000",
		"broker.heartbeat.interval.ms": "500",

		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "500",
		"group.consumer.min.heartbeat.interval.ms": "500",
		"group.consumer.heartbeat.interval.ms":     "500",

		"offsets.topic.num.partitions":                     "1",
		"offsets.topic.replication.factor":                 "1",
		"transaction.state.log.num.partitions":             "1",
		"transaction.state.log.replication.factor":         "1",
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.replication.factor": "1",
		"share.coordinator.state.topic.min.isr":            "1",
	}
}

// coordinates succeeds once a group can find its coordinator, which also creates the offsets topic.
func coordinates(ctx context.Context, k *Kafka) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).FetchOffsets(ctx, "kebridge-stack-probe")
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}

func kafkaJars(ctx context.Context) (string, error) {
	return fetch.Jars(ctx, "kafka-"+KafkaVersion, "org.apache.kafka:kafka_2.13:"+KafkaVersion, simpleLogger)
}
