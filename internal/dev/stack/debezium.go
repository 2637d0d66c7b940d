package stack

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

const (
	debeziumVersion = "3.7.1.Final"
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
)

// DebeziumOptions says what a connector copies, and where to.
type DebeziumOptions struct {
	Database *Postgres
	// Broker is Kafka's host:port.
	Broker string
	// Prefix starts the name of each topic, as in PREFIX.public.TABLE. The broker creates none of them.
	Prefix string
	// Properties adds to or overrides the connector's properties, which are otherwise its defaults.
	Properties map[string]string
}

// Debezium is a standalone Kafka Connect worker that runs Debezium's connector for PostgreSQL.
type Debezium struct {
	Server

	url string
}

// StartDebezium fetches and starts a worker, and returns when the connector's task runs. The task
// then takes its snapshot.
func StartDebezium(ctx context.Context, options DebeziumOptions) (*Debezium, error) {
	javaHome, err := installedJava(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := connectJars(ctx)
	if err != nil {
		return nil, err
	}
	plugin, err := debeziumJars(ctx)
	if err != nil {
		return nil, err
	}
	d := &Debezium{Server: Server{Name: "connect"}}
	d.ready = d.runs
	err = d.launch(ctx, func() error {
		worker, connector := filepath.Join(d.Dir, "worker.properties"), filepath.Join(d.Dir, "connector.properties")
		d.command = func() *exec.Cmd {
			return javaCommand(javaHome, jars, false, "org.apache.kafka.connect.cli.ConnectStandalone", worker, connector)
		}
		if err := d.writeWorker(worker, options.Broker, plugin); err != nil {
			return err
		}
		return writeSettings(connector, "=", options.required(), options.Properties)
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Debezium) writeWorker(path, broker, plugin string) error {
	addr, err := FreeAddr()
	if err != nil {
		return err
	}
	d.url = "http://" + addr
	// Connect takes every entry of this folder for a plugin, so the cache itself will not do.
	plugins := filepath.Join(d.Dir, "plugins")
	if err := os.Mkdir(plugins, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(plugin, filepath.Join(plugins, "debezium")); err != nil {
		return err
	}
	return writeSettings(path, "=", map[string]string{
		"bootstrap.servers":            broker,
		"listeners":                    d.url,
		"key.converter":                jsonConverter,
		"value.converter":              jsonConverter,
		"offset.storage.file.filename": filepath.Join(d.Dir, "offsets"),
		"plugin.path":                  plugins,
		"plugin.discovery":             "service_load",
	})
}

// required returns the properties without which the connector does not start.
func (o DebeziumOptions) required() map[string]string {
	return map[string]string{
		"name":              "debezium",
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": loopback,
		"database.port":     o.Database.port,
		"database.user":     postgresName,
		"database.dbname":   postgresName,
		"topic.prefix":      o.Prefix,
		// The default, decoderbufs, is an extension that PostgreSQL does not ship.
		"plugin.name": "pgoutput",
	}
}

func (d *Debezium) runs(ctx context.Context) error {
	_, reply, err := client.Request(ctx, http.MethodGet, d.url+"/connectors/debezium/status", "")
	if err == nil && reply.Get("tasks.0.state").String() != "RUNNING" {
		return fmt.Errorf("the connector's task does not run: %s", reply.Raw)
	}
	return err
}

func connectJars(ctx context.Context) (string, error) {
	return fetch.Jars(ctx, "connect-"+KafkaVersion, "org.apache.kafka:connect-runtime:"+KafkaVersion,
		"org.apache.kafka:connect-json:"+KafkaVersion, "org.apache.kafka:connect-transforms:"+KafkaVersion, simpleLogger)
}

func debeziumJars(ctx context.Context) (string, error) {
	return fetch.Jars(ctx, "debezium-"+debeziumVersion, "io.debezium:debezium-connector-postgres:"+debeziumVersion)
}
