package bench

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// leadIn is the number of records before those that are timed: half a second's, and one for each
// partition. They prove that the program is reading, and have the index made and mapped.
func (t *trial) leadIn() int { return max(t.input.perSecond/2, int(t.input.partitionCount())) }

// timed is the number of records after the lead-in.
func (t *trial) timed() int {
	span := t.Steady
	if t.lasts != nil {
		span = t.lasts(t.Options)
	}
	return t.size(int(span.Seconds() * float64(t.input.perSecond)))
}

// steady measures a program that has caught up, while records arrive evenly. Its latency ends
// with the start of the bulk request.
func steady(ctx context.Context, t *trial) (figures, error) {
	result, err := t.keepUp(ctx, t.config.Topic, t.ledger.request)
	if err == nil && t.engine {
		err = t.checkCount(ctx, t.config.Index)
	}
	return result, err
}

// keepUp starts the program and feeds it. The figures are those from the first timed record to
// the arrival of the last, and reached says when a record's latency ends.
func (t *trial) keepUp(ctx context.Context, topic string, reached func(seq int) time.Time) (figures, error) {
	producer, err := t.newProducer(t.input)
	if err != nil {
		return figures{}, err
	}
	defer producer.Close()
	if err := t.start(ctx); err != nil {
		return figures{}, err
	}
	if _, err := t.feed(ctx, producer, topic, 0, t.leadIn()); err != nil {
		return figures{}, err
	}
	before, err := t.read()
	if err != nil {
		return figures{}, err
	}
	sent, err := t.feed(ctx, producer, topic, t.leadIn(), t.messages)
	if err != nil {
		return figures{}, err
	}
	after, errAfter := t.read()
	millis := make([]float64, len(sent))
	for i, at := range sent {
		millis[i] = reached(t.leadIn()+i).Sub(at).Seconds() * 1000
	}
	result := latencyFigures(millis)
	count, seconds := float64(len(sent)), after.at.Sub(before.at).Seconds()
	result.rate, result.requests = count/seconds, float64(after.requests-before.requests)/seconds
	result.cpuMicros = float64((after.cpu - before.cpu).Microseconds()) / count
	result.engineMicros = float64((after.engine - before.engine).Microseconds()) / count
	result.peakMB, err = peakMegabytes(t.process.PID())
	return result, errors.Join(errAfter, err)
}

// feed produces a range of records at the input's rate, waits for them to arrive, and returns when each was produced.
func (t *trial) feed(ctx context.Context, producer *client.Kafka, topic string, from, to int) ([]time.Time, error) {
	outcome := kgo.AbortingFirstErrPromise(producer.Client)
	sent := make([]time.Time, 0, to-from)
	began, interval := time.Now(), time.Second/time.Duration(t.input.perSecond)
	for seq := from; seq < to && ctx.Err() == nil; seq++ {
		record := t.input.record(seq)
		record.Topic, record.Partition = topic, int32(seq)%t.input.partitionCount()
		sleepUntil(began.Add(time.Duration(len(sent)+1) * interval))
		sent = append(sent, time.Now())
		producer.Produce(ctx, record, outcome.Promise())
	}
	if err := cmp.Or(outcome.Err(), ctx.Err()); err != nil {
		return nil, err
	}
	return sent, t.awaitPending(ctx, t.messages-to)
}

// sleepUntil is finer than time.Sleep, which would bunch the records of each millisecond.
func sleepUntil(due time.Time) {
	for wait := time.Until(due); wait > 0; wait = time.Until(due) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil) // A signal only cuts it short.
	}
}

// reading is what has been spent up to a moment.
type reading struct {
	at          time.Time
	cpu, engine time.Duration
	requests    int
}

func (t *trial) read() (reading, error) {
	at := time.Now()
	requests, _ := t.ledger.counts()
	cpu, errCPU := cpuTime(t.process.PID())
	engine, errEngine := t.engineTime()
	return reading{at: at, cpu: cpu, engine: engine, requests: requests}, errors.Join(errCPU, errEngine)
}
