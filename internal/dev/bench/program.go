package bench

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/fetch"
)

// program writes what it needs into the trial's folder, and returns the command to measure.
type program func(context.Context, *trial) (*exec.Cmd, error)

func kebridge(_ context.Context, t *trial) (*exec.Cmd, error) { return t.command(t.Binary, "run") }

func baseKebridge(_ context.Context, t *trial) (*exec.Cmd, error) { return t.command(t.Base, "run") }

// command writes the trial's config, and returns a command that reads it.
func (t *trial) command(binary string, args ...string) (*exec.Cmd, error) {
	path := filepath.Join(t.dir, "config.json")
	return exec.Command(binary, append(args, "--config", path)...), os.WriteFile(path, []byte(t.config.JSON()), 0o600)
}

// withIndexer returns a way to run a command of a main package with a CustomEsIndexer, which is built on first use.
func withIndexer() func(command string, env ...string) program {
	build := sync.OnceValues(func() (string, error) { return stack.Build("internal/dev/cmd/bench/indexer") })
	return func(command string, env ...string) program {
		return func(_ context.Context, t *trial) (*exec.Cmd, error) {
			binary, err := build()
			if err != nil {
				return nil, err
			}
			cmd, err := t.command(binary, command)
			cmd.Env = append(cmd.Environ(), env...)
			return cmd, err
		}
	}
}

// rsyslogConfig gives rsyslog its fast path: the message copied unparsed, large bulks and two workers.
const rsyslogConfig = `
global(workDirectory=%[1]q maxMessageSize="128k" parser.escapeControlCharactersOnReceive="off")
module(load="imkafka")
module(load="omelasticsearch")

input(type="imkafka" ruleset="ship" broker=%[2]q topic=%[3]q consumergroup=%[4]q
      confParam=["auto.offset.reset=earliest"])

template(name="unparsed" type="list") { property(name="rawmsg") }

ruleset(name="ship" queue.type="FixedArray" queue.size="50000"
        queue.workerThreads="2" queue.dequeueBatchSize="4000" %[8]s) {
  action(type="omelasticsearch" template="unparsed" bulkmode="on" maxbytes="4m"
         server=%[5]q serverport=%[6]q searchIndex=%[7]q searchType="" esVersion.major="8"
         action.resumeRetryCount="-1" action.resumeInterval="1")
}

# rsyslog's own messages. It does not start without an action in the default ruleset.
action(type="omfile" file="/dev/stderr")
`

func rsyslog(_ context.Context, t *trial) (*exec.Cmd, error) { return t.rsyslog("") }

// batchingRsyslog waits for a batch as long as the bridge does.
func batchingRsyslog(_ context.Context, t *trial) (*exec.Cmd, error) {
	return t.rsyslog(`queue.minDequeueBatchSize="4000" queue.minDequeueBatchSize.timeout="200"`)
}

func (t *trial) rsyslog(queueSettings string) (*exec.Cmd, error) {
	const howToGet = "apt install rsyslog rsyslog-kafka rsyslog-elasticsearch, or pass --peer=false"
	// The daemon's folder is only on root's path.
	binary, err := exec.LookPath("/usr/sbin/rsyslogd")
	if err != nil {
		if binary, err = fetch.Tool("rsyslogd", howToGet); err != nil {
			return nil, err
		}
	}
	c := t.config
	engine, err := url.Parse(c.Engine)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(t.dir, "rsyslog.conf")
	text := fmt.Appendf(nil, rsyslogConfig, t.dir, c.Broker, c.Topic, c.Group, engine.Hostname(), engine.Port(), c.Index, queueSettings)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	// Without its modules rsyslog would start, and then ship nothing.
	if err := fetch.Run(exec.Command(binary, "-N1", "-f", path)); err != nil {
		return nil, fmt.Errorf("%w%s", err, howToGet)
	}
	return exec.Command(binary, "-n", "-iNONE", "-f", path), nil
}
