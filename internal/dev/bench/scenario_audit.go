package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// auditScenarios measure what logging events cost, and set import beside the Kafka path.
func auditScenarios(small, medium *input) []Scenario {
	withEvents := func(c *client.Config) {
		c.Source = fmt.Sprintf(`"schemaRegistry": %q, "kafkaLoggingEvents": {"sendInformation": true, "topic": %q, "projectId": "bench"}`, c.Engine, eventTopic(*c))
	}
	return []Scenario{
		{
			name: "events/200B", baseline: plainSmall, input: small, configure: withEvents, measure: drainWithEvents,
			routes: map[string]http.Handler{"/subjects/": registrytest.New()},
		},
		{name: "import/200B", baseline: plainSmall, input: small, program: importing, once: true},
		{name: "import/1KB", baseline: plainMedium, input: medium, program: importing, once: true},
	}
}

func eventTopic(c client.Config) string { return c.Group + "-events" }

// drainWithEvents fails if no event was published.
func drainWithEvents(ctx context.Context, t *trial) (figures, error) {
	result, err := drain(ctx, t)
	if err != nil {
		return result, err
	}
	t.process.Stop(stopGrace)
	topic := eventTopic(t.config)
	ends, err := t.kafka.Admin.ListEndOffsets(ctx, topic)
	var events int64
	for _, end := range ends[topic] {
		events += max(end.Offset, 0)
	}
	if events == 0 {
		return result, errors.Join(errors.New("no logging event was published"), err)
	}
	return result, t.deleteTopic(ctx, topic)
}

// importing is kebridge import on a file of the records. A standard input that stays open follows
// it, so that the process is still there to be measured.
func importing(ctx context.Context, t *trial) (*exec.Cmd, error) {
	return importingAs(ctx, t, "records.jsonl", "")
}

// importingAs takes the file's name, and what it has before the records.
func importingAs(ctx context.Context, t *trial, name, header string) (*exec.Cmd, error) {
	file, err := os.Create(filepath.Join(t.dir, name))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewWriterSize(file, 1<<20)
	_, _ = lines.WriteString(header)
	for seq := 0; seq < t.messages && ctx.Err() == nil; seq++ {
		_, _ = lines.Write(append(t.input.record(seq).Value, '\n')) // Flush returns the first error
	}
	if err := errors.Join(ctx.Err(), lines.Flush(), file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	cmd, err := t.command(t.Binary, "import", file.Name(), "-")
	if err == nil {
		_, err = cmd.StdinPipe()
	}
	return cmd, err
}
