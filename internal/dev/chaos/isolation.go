package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
)

// deepBacklog is several times what the buffers of a workload's instances hold.
const deepBacklog = 4 * backlog

// neighbour is a topic that shares a workload's instances, and writes to an index of its own name.
type neighbour struct{ topic string }

// isolate gives a workload's instances neighbours for a while: another topic in its pipeline, and another pipeline.
// Both must keep moving while its index is blocked, and then while it does not answer, under a deep backlog.
func isolate(ctx context.Context, t *trial) error {
	if t.name != "keys" {
		return nil // one workload is enough, and this one shows best whether a pause keeps the order
	}
	stem := fmt.Sprint(t.name, "-", t.fleet.started)
	near, far := neighbour{"near-" + stem}, neighbour{"far-" + stem}
	for _, n := range []neighbour{near, far} {
		if err := t.run.servers.kafka.CreateTopic(ctx, n.topic, topicPartitions, nil); err != nil {
			return err
		}
	}
	alone, shared, byTopic := t.fleet.config, t.fleet.config, t.plan
	byTopic.name = "{{ $topic }}"
	shared.Index, shared.Sink = byTopic.name, byTopic.sink(t.run.Unfenced)
	shared.Pipelines = fmt.Sprintf(`{"name": "near", "sourceConfig": {"topics": [%q, %q]}}, {"name": "far", "sourceConfig": {"topics": [%q], "group.id": %q}}`,
		t.name, near.topic, far.topic, far.topic)
	if err := t.fleet.restart(shared); err != nil {
		return err
	}
	passBy := func() error {
		if err := errors.Join(t.produce(ctx, deepBacklog), sleep(ctx, t.run.Spell)); err != nil {
			return err
		}
		return together(ctx, []neighbour{near, far}, func(ctx context.Context, n neighbour) error { return n.move(ctx, t) })
	}
	for _, hold := range []func(context.Context, func() error) error{t.whileBlocked, t.whileUnanswered} {
		if err := hold(ctx, passBy); err != nil {
			return err
		}
		if err := catchUp(ctx, t); err != nil {
			return err
		}
	}
	return t.fleet.restart(alone)
}

func (t *trial) whileBlocked(ctx context.Context, do func() error) error {
	return t.withSetting(ctx, "index.blocks.write", do)
}

func (t *trial) whileUnanswered(ctx context.Context, do func() error) error {
	return t.refusal.spring(ctx, func(bulk faultproxy.Bulk) (faultproxy.Fault, bool) {
		return faultproxy.Fault{Hang: true}, slices.ContainsFunc(bulk.Items, func(item faultproxy.Item) bool { return item.Index == t.name })
	}, func(int) error { return do() })
}

// move gives the neighbour a backlog of its own, and waits until all of its topic is in its index.
func (n neighbour) move(ctx context.Context, t *trial) error {
	before, err := n.count(ctx, t)
	if err != nil {
		return err
	}
	err = t.run.servers.kafka.Load(ctx, n.topic, topicPartitions, backlog, func(seq int) *kgo.Record {
		id := fmt.Sprint(n.topic, "-", before+int64(seq))
		return &kgo.Record{Key: []byte(id), Value: fmt.Appendf(nil, `{"name":%q}`, id)}
	})
	if err != nil {
		return err
	}
	return until(ctx, func(ctx context.Context) error {
		stored, err := n.count(ctx, t)
		if err == nil && stored != before+backlog {
			return fmt.Errorf("%s has %d of %d documents while another index is in trouble", n.topic, stored, before+backlog)
		}
		return err
	})
}

func (n neighbour) count(ctx context.Context, t *trial) (int64, error) {
	reply, err := t.call(ctx, http.MethodGet, "/"+n.topic+"/_count?ignore_unavailable=true", "")
	return reply.Get("count").Int(), err
}
