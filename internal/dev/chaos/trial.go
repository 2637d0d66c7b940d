package chaos

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/faultproxy"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/proc"
)

const burstsPerSecond = 2

// offsets holds one for each partition.
type offsets [topicPartitions]int64

// trial is one workload in a run: a topic, instances of the bridge, and a proxy between them and the engine.
type trial struct {
	plan
	run    *run
	report Report

	proxy *faultproxy.Proxy
	// A request is offered to the trap of a blow, and then to that of a refusal.
	blow, refusal slot
	fleet         fleet
	writes        *os.File
	ledger        *ledger

	// producing is held while messages are on their way to the broker.
	producing sync.Mutex
	workload  workload
	// ends holds the offset after the last message of each partition.
	ends offsets
}

// start leaves what it started for close, even if it fails.
func (t *trial) start(ctx context.Context, source string) (err error) {
	r := t.run
	t.report = Report{Workload: t.name, Rolls: t.rolls, Clustered: !r.Single}
	t.workload = workload{
		plan: t.plan, fenced: !r.Unfenced, during: new("no fault"), random: rand.New(rand.NewPCG(r.Seed, uint64(crc32.ChecksumIEEE([]byte(t.name))))),
	}
	if err := r.servers.kafka.CreateTopic(ctx, t.name, topicPartitions, nil); err != nil {
		return err
	}
	if t.writes, err = os.Create(filepath.Join(r.LogDir, t.name+".writes")); err != nil {
		return err
	}
	t.ledger = newLedger(t.keyed, t.writes)
	if t.proxy, err = faultproxy.New(r.servers.engineURL, t.judge); err != nil {
		return err
	}
	t.fleet = fleet{binary: r.Binary, dir: r.LogDir, running: map[int]*proc.Process{}, config: client.Config{
		Broker: r.servers.kafkaAddr, Topic: t.name, Group: t.name, Engine: t.proxy.URL, Index: t.name, Source: source, Sink: t.sink(r.Unfenced),
	}}
	return t.fleet.fill()
}

func (t *trial) close() error {
	err := t.fleet.each(t.fleet.kill)
	if t.proxy != nil {
		t.proxy.Close()
	}
	if t.writes != nil {
		err = errors.Join(err, t.writes.Close())
	}
	return err
}

// judge is the proxy's rule.
func (t *trial) judge(bulk faultproxy.Bulk) faultproxy.Fault {
	for _, s := range []*slot{&t.blow, &t.refusal} {
		if f, taken := s.offer(bulk); taken {
			return t.ledger.watch(bulk, f)
		}
	}
	return t.ledger.watch(bulk, faultproxy.Fault{})
}

func (t *trial) begin(ctx context.Context, s step) error {
	t.proxy.TakeSeen() // The ledger has what matters.
	t.ledger.mark(s.String())
	t.report.Faults += len(s)
	t.workload.during = new(s.String())
	return t.rollOver(ctx)
}

// rollOver does nothing where there is no alias.
func (t *trial) rollOver(ctx context.Context) error {
	if !t.rolls {
		return nil
	}
	// A server that is away cannot answer, or holds the answer back.
	t.run.servers.whole.RLock()
	defer t.run.servers.whole.RUnlock()
	reply, err := t.call(ctx, http.MethodPost, "/"+t.name+"/_rollover", "")
	if reply.Get("rolled_over").Bool() {
		t.report.Rollovers++
		t.ledger.mark("rolled over to " + reply.Get("new_index").Str)
	}
	return err
}

// produce returns once Kafka has the messages.
func (t *trial) produce(ctx context.Context, count int) error {
	t.producing.Lock()
	defer t.producing.Unlock()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = t.workload.next()
	}
	if err := t.run.servers.kafka.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	for _, record := range records {
		t.ends[record.Partition] = max(t.ends[record.Partition], record.Offset+1)
	}
	return nil
}

// load produces at the run's rate until over is closed.
func (t *trial) load(ctx context.Context, over <-chan struct{}) error {
	return t.produceUntil(ctx, over, t.run.Rate/burstsPerSecond, time.Second/burstsPerSecond)
}

func (t *trial) produceUntil(ctx context.Context, over <-chan struct{}, burst int, every time.Duration) error {
	for tick := time.Tick(every); ; {
		if err := t.produce(ctx, burst); err != nil {
			return err
		}
		select {
		case <-over:
			return nil
		case <-tick:
		}
	}
}

// deliver has the group commit enough new messages to write most of the living keys again.
func deliver(ctx context.Context, t *trial) error {
	if err := t.produce(ctx, backlog/4); err != nil {
		return err
	}
	return catchUp(ctx, t)
}

// catchUp waits for the group to commit what the topic holds now. It fails if a process has crashed,
// or if a partition hangs with no outage on.
func catchUp(ctx context.Context, t *trial) error {
	t.producing.Lock()
	ends := t.ends
	t.producing.Unlock()
	var committed offsets
	for moved := time.Now(); ; {
		err := briefly(ctx, func(ctx context.Context) error {
			fetched, err := t.run.servers.kafka.Admin.FetchOffsets(ctx, t.name)
			for partition := range committed {
				if at := fetched[t.name][int32(partition)].At; at > committed[partition] && committed[partition] < ends[partition] {
					committed[partition], moved = at, time.Now()
				}
			}
			return err
		})
		reached := true
		for partition, end := range ends {
			reached = reached && committed[partition] >= end
		}
		if err := t.fleet.crashed(); err != nil || reached {
			return err
		}
		if !t.run.servers.areWhole() {
			moved = time.Now()
		}
		if time.Since(moved) > patience || sleep(ctx, 100*time.Millisecond) != nil {
			return errors.Join(fmt.Errorf("the group has stayed at offsets %v of %v for %s", committed, ends, time.Since(moved).Round(time.Second)), err, ctx.Err())
		}
	}
}

// awaitAnswers waits for the requests that the engine has now. Those of a thawed node can land much later than it is back.
func awaitAnswers(ctx context.Context, t *trial) error {
	out := t.proxy.Unanswered()
	return until(ctx, func(context.Context) error {
		still := t.proxy.Unanswered()
		if out = slices.DeleteFunc(out, func(number int) bool { return !slices.Contains(still, number) }); len(out) > 0 {
			return fmt.Errorf("the engine has not answered the requests %v", out)
		}
		return nil
	})
}

// finish stops the instances and completes the report.
func finish(ctx context.Context, t *trial) error {
	if err := errors.Join(t.fleet.each(t.fleet.stop), awaitAnswers(ctx, t)); err != nil {
		return err
	}
	m, err := t.readTopic(ctx)
	if err != nil {
		return err
	}
	r := &t.report
	r.Messages = m.messages
	r.Redelivered, r.Late = t.ledger.counts()
	r.Checked, r.Findings, err = t.check(ctx, m)
	r.During = m.during(r.Findings)
	return err
}
