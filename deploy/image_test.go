package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/stacktest"
)

// container is the one that test-image.sh made from the image.
type container struct {
	name    string
	buildah []string
}

func builtContainer(t *testing.T) container {
	c := container{os.Getenv("KEBRIDGE_TEST_CONTAINER"), strings.Fields(os.Getenv("KEBRIDGE_TEST_BUILDAH"))}
	if c.name == "" {
		t.Skip("`make image-test` builds the image")
	}
	return c
}

func (c container) command(args ...string) *exec.Cmd {
	return exec.Command(c.buildah[0], slices.Concat(c.buildah[1:], args)...)
}

func (c container) output(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.command(args...).Output()
	if err != nil {
		t.Fatalf("buildah %v: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}

func TestImageRunsAsNonRootWithCertificates(t *testing.T) {
	c := builtContainer(t)
	if uid := c.output(t, "run", c.name, "id", "-u"); uid != "65532" {
		t.Errorf("runs as user %s", uid)
	}
	c.output(t, "run", c.name, "grep", "-q", "BEGIN CERTIFICATE", "/etc/ssl/certs/ca-certificates.crt")
}

func TestImageMovesMessages(t *testing.T) {
	c := builtContainer(t)
	topic, index := stacktest.NewTopic(t, stacktest.Kafka(t), 1), stacktest.NewIndex(t, stacktest.Engine(t))
	topic.ProduceValues(`{"n":1}`, `{"n":2}`)
	group, config := stacktest.Name(t), filepath.Join(t.TempDir(), "config.json")
	if err := os.WriteFile(config, []byte(stacktest.Config(topic, group, index)), 0o644); err != nil {
		t.Fatal(err)
	}
	c.output(t, "copy", c.name, config, "/etc/kebridge/config.json")

	// buildah run does not apply the image's entry point by itself.
	args := []string{"run", c.name, "--"}
	for _, arg := range gjson.Get(c.output(t, "inspect", c.name), "OCIv1.config.[Entrypoint,Cmd].@flatten").Array() {
		args = append(args, arg.Str)
	}
	bridge := stacktest.Start(t, c.command(args...))
	index.WaitCount(2)
	topic.WaitCommitted(group)
	bridge.Terminate()
}
