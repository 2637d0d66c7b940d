package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pipelineScenarios show what one process costs for pipelines that have little to do.
func pipelineScenarios() (scenarios []Scenario) {
	few := &input{messages: 2400, record: auditEvents(1000), unloaded: true}
	for _, count := range []int{1, 20} {
		scenarios = append(scenarios, Scenario{
			name: fmt.Sprint("pipelines/quiet-", count), input: few, once: true,
			measure: func(ctx context.Context, t *trial) (figures, error) { return t.quietPipelines(ctx, count) },
		})
	}
	return scenarios
}

// quietPipelines deals the messages out to a topic for each pipeline, and measures the process once all have arrived.
func (t *trial) quietPipelines(ctx context.Context, count int) (result figures, err error) {
	entries := make([]string, count)
	for i := range entries {
		topic, err := t.newTopic(ctx, t.input)
		if err != nil {
			return result, err
		}
		t.cleanups = append(t.cleanups, func() error { return t.deleteTopic(ctx, topic) })
		share := func(n int) *kgo.Record { return t.input.record(n*count + i) }
		if err := t.kafka.Load(ctx, topic, partitions, (t.messages-i+count-1)/count, share); err != nil {
			return result, err
		}
		entries[i] = fmt.Sprintf(`{"name": %q, "sourceConfig": {"group.id": %[1]q, "topics": [%[1]q]}}`, topic)
	}
	path := filepath.Join(t.dir, "config.json")
	config := fmt.Sprintf(`{"pipelines": [%s], %s`, strings.Join(entries, ", "), strings.TrimPrefix(t.config.JSON(), "{"))
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return result, err
	}
	if err := t.launch(exec.Command(t.Binary, "run", "--config", path, "--listen", "127.0.0.1:0")); err != nil {
		return result, err
	}
	if err := t.awaitPending(ctx, 0); err != nil {
		return result, err
	}
	if result.idlePercent, err = t.idlePercent(); err != nil {
		return result, err
	}
	result.peakMB, err = peakMegabytes(t.process.PID())
	return result, err
}
