package deploy_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// container is one that test-image.sh made from an image.
type container struct {
	t       *testing.T
	name    string
	buildah []string
}

func builtContainer(t *testing.T, variable string) container {
	c := container{t, os.Getenv(variable), strings.Fields(os.Getenv("KEBRIDGE_TEST_BUILDAH"))}
	if c.name == "" {
		t.Skip("`make image-test` builds the image")
	}
	return c
}

func (c container) command(args ...string) *exec.Cmd {
	return exec.Command(c.buildah[0], slices.Concat(c.buildah[1:], args)...)
}

func (c container) output(args ...string) string {
	c.t.Helper()
	out, err := c.command(args...).Output()
	if err != nil {
		c.t.Fatalf("buildah %v: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

// runFromConfig returns the arguments that run a command line of the image's config, which buildah
// does not apply by itself. The container shares the host's network, so it listens on loopback.
func (c container) runFromConfig(listen, path string) []string {
	args := []string{"run", "--env", "KEBRIDGE_LISTEN=" + listen, c.name, "--"}
	for _, arg := range gjson.Get(c.output("inspect", c.name), "Docker.config."+path).Array() {
		args = append(args, arg.Str)
	}
	return slices.DeleteFunc(args, func(arg string) bool { return arg == "CMD" })
}

// move runs the image until it has stored the values, and checks its health and that it writes no file.
func (c container) move(transform string, values ...string) *stacktest.Index {
	t := c.t
	topic, index := stacktest.NewTopic(t, stacktest.Kafka(t), 1), stacktest.NewIndex(t, stacktest.Engine(t))
	topic.ProduceValues(values...)
	group, config := stacktest.Name(t), filepath.Join(t.TempDir(), "config.json")
	stacktest.NamedIndex(t, index.Engine, "kebridge-dead-letters-"+group)
	if err := os.WriteFile(config, []byte(stacktest.Config(topic, group, index, "", transform)), 0o644); err != nil {
		t.Fatal(err)
	}
	c.output("copy", c.name, config, "/etc/kebridge/config.json")

	started := time.Now()
	bridge := stacktest.Start(t, c.command(c.runFromConfig("127.0.0.1:0", "[Entrypoint,Cmd].@flatten")...))
	topic.WaitCommitted(group)
	address := regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(bridge.Logs())[1]
	if answer := c.output(c.runFromConfig(address, "Healthcheck.Test")...); answer != "ok" {
		t.Errorf("the health check says %q", answer)
	}
	bridge.Terminate()
	if err := filepath.WalkDir(c.output("mount", c.name), func(path string, entry fs.DirEntry, err error) error {
		// buildah may have rounded up the time of the config.
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "config.json" {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Size() > 0 && info.ModTime().After(started) { // buildah leaves empty mount points
			err = fmt.Errorf("%s was written", path)
		}
		return err
	}); err != nil {
		t.Error(err)
	}
	return index
}

func TestImageRunsAsNonRootWithCertificates(t *testing.T) {
	c := builtContainer(t, "KEBRIDGE_TEST_CONTAINER")
	if uid := c.output("run", c.name, "id", "-u"); uid != "65532" {
		t.Errorf("runs as user %s", uid)
	}
	c.output("run", c.name, "grep", "-q", "BEGIN CERTIFICATE", "/etc/ssl/certs/ca-certificates.crt")
	if version := c.output("run", c.name, "kebridge", "version"); !strings.HasPrefix(version, "kebridge v1.2.3 ") {
		t.Errorf("version: %s", version)
	}
	if listen := c.output("run", c.name, "printenv", "KEBRIDGE_LISTEN"); listen != ":9464" {
		t.Errorf("listens on %q", listen)
	}
}

func TestImageMovesMessages(t *testing.T) {
	c := builtContainer(t, "KEBRIDGE_TEST_CONTAINER")
	index := c.move(`"filters": {"type": "date", "field": "at", "timezone": "Asia/Tokyo"}`, `{"at":"2026-03-02T09:00:00"}`)
	stored := index.Search(`{"query":{"term":{"at":"2026-03-02T00:00:00Z"}}}`).Get("hits.total.value").Int()
	if stored != 1 {
		t.Errorf("no document with the time in Tokyo: %v", index.Documents())
	}
}

func TestImageOfAnEmbedderMovesMessages(t *testing.T) {
	c := builtContainer(t, "KEBRIDGE_TEST_EMBEDDER_CONTAINER")
	stacktest.NamedIndex(t, stacktest.Engine(t), "large-orders")
	index := c.move("", `{"lines":[{"quantity":2,"cents":150}]}`)
	if total := index.Search(`{}`).Get("hits.hits.0._source.totalCents").Int(); total != 300 {
		t.Errorf("the indexer's total is %d", total)
	}
}
