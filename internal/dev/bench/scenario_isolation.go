package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	// slowAnswer is how long the slow index takes.
	slowAnswer = 5 * time.Second
	// isolationPatience is how long the measured topic may stand still.
	isolationPatience = 4 * slowAnswer
)

// isolationScenarios measure a steady topic beside a neighbour: a second topic of the same
// instance, with a deep backlog and an index of its own.
func isolationScenarios() []Scenario {
	const alone = "isolation/alone"
	events := auditEvents(1000)
	backlog := &input{messages: 200_000, record: func(seq int) *kgo.Record {
		return kgo.SliceRecord(bytes.Replace(events(seq).Value, []byte(`"seq":`), []byte(`"seq":-1`), 1))
	}}
	row := func(name, baseline string, next neighbourTopic, delay time.Duration) Scenario {
		return Scenario{
			name: name, baseline: baseline, input: &input{perSecond: 2000, record: events}, engine: true, once: true,
			lasts: func(o Options) time.Duration { return o.Isolation }, neighbourDelay: delay, measure: next.measureBeside,
		}
	}
	return []Scenario{
		row(alone, "", neighbourTopic{backlog: &input{unloaded: true}}, 0),
		row("isolation/blocked", alone, neighbourTopic{backlog: backlog, blocked: true}, 0),
		row("isolation/slow", alone, neighbourTopic{backlog: backlog}, slowAnswer),
		row("isolation/flood", alone, neighbourTopic{backlog: backlog}, 0),
	}
}

type neighbourTopic struct {
	backlog *input
	// blocked has the engine refuse writes to the index.
	blocked bool
}

// measureBeside measures the trial's own topic. Its latency ends with the engine's answer, so that
// a message which shares a slow request counts as slow.
func (n neighbourTopic) measureBeside(ctx context.Context, t *trial) (result figures, err error) {
	own, prefix := t.config.Topic, t.config.Group+"-"
	other, err := t.topicOf(ctx, n.backlog)
	if err != nil {
		return result, err
	}
	if err := t.putTemplate(ctx, 1); err != nil {
		return result, err
	}
	if n.blocked {
		if _, err := call(ctx, http.MethodPut, t.realEngine+"/"+prefix+other, `{"settings": {"index.blocks.write": true}}`); err != nil {
			return result, err
		}
	}
	t.config.Topic, t.config.Index, t.patience = fmt.Sprintf("^(%s|%s)$", own, other), prefix+"{{ $topic }}", isolationPatience

	var producing errgroup.Group
	measuring, measured := context.WithCancel(ctx)
	if !n.backlog.unloaded && !n.blocked {
		producing.Go(func() error { return n.keepDeep(measuring, t, other) })
	}
	result, err = t.keepUp(ctx, own, t.ledger.arrival)
	measured()
	if err := errors.Join(err, producing.Wait()); err != nil {
		return result, err
	}
	if _, sent := t.ledger.counts(); sent == 0 && !n.backlog.unloaded {
		return result, errors.New("the bridge sent nothing of the neighbour's")
	}
	// The neighbour's CPU cannot be told apart.
	result.cpuMicros, result.engineMicros = 0, 0
	return result, t.checkCount(ctx, prefix+own)
}

// keepDeep replaces the records that the bridge has sent, until ctx ends.
func (n neighbourTopic) keepDeep(ctx context.Context, t *trial, topic string) error {
	for replaced := 0; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		_, sent := t.ledger.counts()
		if err := t.kafka.Load(context.WithoutCancel(ctx), topic, partitions, sent-replaced, n.backlog.record); err != nil {
			return err
		}
		replaced = sent
	}
	return nil
}
