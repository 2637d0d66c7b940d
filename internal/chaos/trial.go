package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/proc"
)

// stallPatience is how long the group may commit nothing, with no fault on, before it counts as hung.
const stallPatience = 90 * time.Second

// trial is the run of one plan. Its topic, group and index all have the plan's name.
type trial struct {
	plan
	spell time.Duration
	// slice is the number of messages that go with each fault.
	slice int

	broker *stack.Kafka
	engine *stack.Engine
	kafka  *client.Kafka
	proxy  *faultproxy.Proxy
	fleet  *fleet

	// producing is held while messages are on their way to the broker.
	producing sync.Mutex
	workload  *workload
	model     *model
	// ends holds the offset after the last message of each partition.
	ends [topicPartitions]int64
}

func runTrial(ctx context.Context, opts Options, p plan, servers *stack.Stack, say func(string, ...any)) (_ Report, err error) {
	t := &trial{
		plan: p, spell: opts.Spell, slice: p.messages / (len(p.faults) + 2), broker: servers.Kafka, engine: servers.Engines[0],
		workload: &workload{topic: p.name, keyedShare: p.keyedShare, random: rand.New(rand.NewPCG(opts.Seed, uint64(p.keyedShare)))},
		model:    newModel(),
	}
	if t.kafka, err = client.NewKafka(t.broker.Addr); err != nil {
		return Report{}, err
	}
	defer func() { t.kafka.Close() }() // a restart of the broker replaces it
	if err := t.kafka.CreateTopic(ctx, t.name, topicPartitions, nil); err != nil {
		return Report{}, err
	}
	if t.proxy, err = faultproxy.New(t.engine.URL, nil); err != nil {
		return Report{}, err
	}
	defer t.proxy.Close()
	t.fleet = &fleet{binary: opts.Binary, dir: opts.LogDir, running: map[int]*proc.Process{}, config: client.Config{
		Broker: t.broker.Addr, Topic: t.name, Group: t.name, Engine: t.proxy.URL, Index: t.name, Source: t.source, Sink: t.sink,
	}}
	defer func() { err = errors.Join(err, t.fleet.each(t.fleet.kill)) }()
	return t.run(ctx, say)
}

// run begins and ends with a slice of messages that meets no fault.
func (t *trial) run(ctx context.Context, say func(string, ...any)) (report Report, err error) {
	report = Report{Workload: t.name, Faults: len(t.faults), NeedsRedelivery: t.redelivers}
	if err := t.fleet.fill(); err != nil {
		return report, err
	}
	if err := t.deliver(ctx, t.slice); err != nil {
		return report, fmt.Errorf("before any fault: %w", err)
	}
	sent := newLedger()
	for i, f := range t.faults {
		say("%s %d/%d: %s", t.name, i+1, len(t.faults), f.name)
		// A fault may begin while the one before still has messages outstanding, but no earlier one has.
		earlier := t.ends
		err := f.inject(ctx, t)
		if err == nil {
			err = t.awaitCommits(ctx, earlier)
		}
		if err != nil {
			return report, fmt.Errorf("%s: %w", f.name, err)
		}
		sent.record(t.proxy.TakeSeen())
	}
	if err := t.deliver(ctx, t.messages-t.workload.made); err != nil {
		return report, fmt.Errorf("after the faults: %w", err)
	}
	if err := t.fleet.each(t.fleet.stop); err != nil {
		return report, err
	}
	sent.record(t.proxy.TakeSeen())

	say("%s: reading everything back", t.name)
	report.Messages, report.Redelivered = t.model.messages, sent.redelivered
	report.Checked, report.Findings, err = t.check(ctx)
	return report, err
}

func (t *trial) deliver(ctx context.Context, count int) error {
	if err := t.produce(ctx, count); err != nil {
		return err
	}
	return t.awaitCommits(ctx, t.ends)
}

// produce returns once Kafka has the messages, and the model too.
func (t *trial) produce(ctx context.Context, count int) error {
	t.producing.Lock()
	defer t.producing.Unlock()
	messages, records := make([]message, count), make([]*kgo.Record, count)
	for i := range messages {
		messages[i] = t.workload.next()
		records[i] = messages[i].Record
	}
	if err := t.kafka.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	for _, m := range messages {
		// The model holds only if the topic is exactly the workload.
		if m.Offset != t.ends[m.Partition] {
			return fmt.Errorf("produce: partition %d gave offset %d, want %d", m.Partition, m.Offset, t.ends[m.Partition])
		}
		t.ends[m.Partition]++
		t.model.apply(m)
	}
	return nil
}

// underLoad produces a slice of messages, in bursts over a spell, and runs act meanwhile.
func (t *trial) underLoad(ctx context.Context, act func(context.Context) error) error {
	const bursts = 3
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for range bursts {
			if err := errors.Join(t.produce(ctx, t.slice/bursts), sleep(ctx, t.spell/bursts)); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error { return act(ctx) })
	return group.Wait()
}

// awaitCommits waits for the group to reach the offsets. It fails if a process has crashed or the group hangs.
func (t *trial) awaitCommits(ctx context.Context, ends [topicPartitions]int64) error {
	var committed [topicPartitions]int64
	for moved := time.Now(); ; {
		fetched, err := t.kafka.Admin.FetchOffsets(ctx, t.name)
		reached := true
		for partition := range committed {
			if at := fetched[t.name][int32(partition)].At; at > committed[partition] {
				committed[partition], moved = at, time.Now()
			}
			reached = reached && committed[partition] >= ends[partition]
		}
		if err := t.fleet.crashed(); err != nil || reached {
			return err
		}
		if time.Since(moved) > stallPatience || sleep(ctx, 50*time.Millisecond) != nil {
			return errors.Join(fmt.Errorf("the group has stayed at offsets %v of %v for %s", committed, ends, time.Since(moved).Round(time.Second)), err, ctx.Err())
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
