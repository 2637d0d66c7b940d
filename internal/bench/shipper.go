package bench

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/fetch"
)

const (
	kebridgeName = "kebridge"
	peerName     = "rsyslog"
)

// shipper is a program under measurement.
type shipper struct {
	name string
	// command writes the program's config into dir, and returns the command that runs it.
	command func(dir string, config client.Config) (*exec.Cmd, error)
}

func kebridge(binary string) shipper {
	return shipper{kebridgeName, func(dir string, config client.Config) (*exec.Cmd, error) {
		path := filepath.Join(dir, "config.json")
		return exec.Command(binary, "run", "--config", path), os.WriteFile(path, []byte(config.JSON()), 0o600)
	}}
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
        queue.workerThreads="2" queue.dequeueBatchSize="4000") {
  action(type="omelasticsearch" template="unparsed" bulkmode="on" maxbytes="4m"
         server=%[5]q serverport=%[6]q searchIndex=%[7]q searchType="" esVersion.major="8"
         action.resumeRetryCount="-1" action.resumeInterval="1")
}

# rsyslog's own messages. It does not start without an action in the default ruleset.
action(type="omfile" file="/dev/stderr")
`

func rsyslog() (shipper, error) {
	const howToGet = "apt install rsyslog rsyslog-kafka rsyslog-elasticsearch, or pass --peer=false"
	// The daemon's folder is only on root's path.
	binary, err := exec.LookPath("/usr/sbin/rsyslogd")
	if err != nil {
		binary, err = fetch.Tool("rsyslogd", howToGet)
	}
	return shipper{peerName, func(dir string, config client.Config) (*exec.Cmd, error) {
		engine, err := url.Parse(config.Engine)
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, "rsyslog.conf")
		text := fmt.Appendf(nil, rsyslogConfig, dir, config.Broker, config.Topic, config.Group, engine.Hostname(), engine.Port(), config.Index)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return nil, err
		}
		// Without its modules rsyslog would start, and then ship nothing.
		if err := fetch.Run(exec.Command(binary, "-N1", "-f", path)); err != nil {
			return nil, fmt.Errorf("%w%s", err, howToGet)
		}
		return exec.Command(binary, "-n", "-iNONE", "-f", path), nil
	}}, err
}
