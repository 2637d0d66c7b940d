package bench

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// recoveryScenarios run verify and replay on what the bridge has left in a real engine.
func recoveryScenarios(clean *input) []Scenario {
	misfits := &input{messages: engineMessages / 8, record: withMisfits(1)}
	toLetters := func(c *client.Config) {
		mapEvents(c)
		c.Sink += `, "onReject": "deadLetter"`
	}
	return []Scenario{
		{name: "engine/verify", baseline: "engine/1KB", input: clean, engine: true, measure: verify, once: true},
		{name: "engine/replay", baseline: "engine/1KB", input: misfits, engine: true, configure: toLetters, measure: replayLetters, once: true},
		{name: "engine/replay-rescued", baseline: "engine/1KB", input: misfits, engine: true, configure: mapEvents, measure: replayRescued, once: true},
	}
}

// fixMisfits is the change to the config after which a replay stores each record whole.
const fixMisfits = `"filters": [{"type": "rename", "field": "user.id", "target": "user.name"}]`

func verify(ctx context.Context, t *trial) (figures, error) {
	if err := t.fill(ctx, t.config.Index); err != nil {
		return figures{}, err
	}
	return t.complete(ctx, "indexed", "verify")
}

func replayLetters(ctx context.Context, t *trial) (figures, error) {
	return t.replay(ctx, elastic.DeadLetterIndex(t.config.Group), "replay")
}

func replayRescued(ctx context.Context, t *trial) (figures, error) {
	return t.replay(ctx, t.config.Index, "replay", "--rescued")
}

func (t *trial) replay(ctx context.Context, from string, args ...string) (figures, error) {
	if err := t.fill(ctx, from); err != nil {
		return figures{}, err
	}
	t.config.Transform = fixMisfits
	return t.complete(ctx, "stored", args...)
}

// complete measures a command from its start to its exit. Its report must have every message under count.
func (t *trial) complete(ctx context.Context, count string, args ...string) (result figures, err error) {
	cmd, err := t.command(t.Binary, append(args, "--json")...)
	if err != nil {
		return result, err
	}
	var report bytes.Buffer
	cmd.Stdout = &report
	began := time.Now()
	if err := t.launch(cmd); err != nil {
		return result, err
	}
	for ; !t.process.Exited(); time.Sleep(pollInterval) {
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		// The figure is gone with the process, so the last reading stands.
		if peak, err := peakMegabytes(t.process.PID()); err == nil {
			result.peakMB = peak
		}
	}
	result.rate = float64(t.messages) / time.Since(began).Seconds()
	state := t.process.State()
	if !state.Success() || gjson.GetBytes(report.Bytes(), count).Int() != int64(t.messages) {
		return result, fmt.Errorf("want %d %s, but the command ended (%s) with:\n%s%s", t.messages, count, state, &report, t.process.Tail())
	}
	result.cpuMicros = t.perMessage(state.UserTime() + state.SystemTime())
	return result, nil
}
