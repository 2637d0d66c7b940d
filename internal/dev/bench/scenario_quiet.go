package bench

import (
	"context"
	"errors"
	"time"
)

const (
	quietInterval = 10 * time.Millisecond
	settleTime    = time.Second
	idleTime      = 4 * time.Second
)

// quietScenarios show what batching costs when there is nothing to batch.
func quietScenarios() []Scenario {
	return besideRsyslog(Scenario{name: "quiet/1KB", input: &input{messages: 400, record: auditEvents(1000), unloaded: true}, measure: trickle})
}

// trickle produces one record at a time to a topic of the trial's own, and then none.
func trickle(ctx context.Context, t *trial) (result figures, err error) {
	if t.config.Topic, err = t.newTopic(ctx, t.input); err != nil {
		return result, err
	}
	t.cleanups = append(t.cleanups, func() error { return t.deleteTopic(ctx, t.config.Topic) })
	if err := t.start(ctx); err != nil {
		return result, err
	}
	millis, err := t.latencies(ctx)
	if err != nil {
		return result, err
	}
	result = latencyFigures(millis)
	if result.idlePercent, err = t.idlePercent(); err != nil {
		return result, err
	}
	result.peakMB, err = peakMegabytes(t.process.PID())
	return result, err
}

// latencies proves with one record per partition that the program is reading, and times the rest.
func (t *trial) latencies(ctx context.Context) (millis []float64, err error) {
	if err := t.kafka.Load(ctx, t.config.Topic, partitions, partitions, t.input.record); err != nil {
		return nil, err
	}
	if err := t.awaitPending(ctx, t.messages-partitions); err != nil {
		return nil, err
	}
	sent := map[int]time.Time{}
	for seq := partitions; seq < t.messages; seq++ {
		time.Sleep(quietInterval)
		record := t.input.record(seq)
		record.Topic, record.Partition = t.config.Topic, int32(seq%partitions)
		sent[seq] = time.Now()
		if err := t.kafka.ProduceSync(ctx, record).FirstErr(); err != nil {
			return nil, err
		}
	}
	if err := t.awaitPending(ctx, 0); err != nil {
		return nil, err
	}
	for seq, at := range sent {
		millis = append(millis, t.ledger.arrival(seq).Sub(at).Seconds()*1000)
	}
	return millis, nil
}

func (t *trial) idlePercent() (float64, error) {
	time.Sleep(settleTime)
	before, errBefore := cpuTime(t.process.PID())
	time.Sleep(idleTime)
	after, errAfter := cpuTime(t.process.PID())
	return 100 * (after - before).Seconds() / idleTime.Seconds(), errors.Join(errBefore, errAfter)
}
