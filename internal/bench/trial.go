package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stack/proc"
)

const (
	stallLimit    = time.Minute
	quietInterval = 10 * time.Millisecond
	settleTime    = 2 * time.Second
	idleTime      = 5 * time.Second
)

// figures are the results of a trial. Those that it does not measure are zero.
type figures struct {
	rate        float64 // messages a second
	cpuMicros   float64 // per message
	peakMB      float64
	p99Millis   float64 // from produce to bulk request
	idlePercent float64 // of one core
}

// trial is one run of one shipper.
type trial struct {
	scenario Scenario
	kafka    *client.Kafka
	topic    string
	ledger   *ledger
	process  *proc.Process
}

func (t trial) measure(ctx context.Context) (result figures, err error) {
	if t.scenario.Quiet {
		result, err = t.trickle(ctx)
	} else {
		result, err = t.drain(ctx)
	}
	if err == nil {
		result.peakMB, err = peakMegabytes(t.process.PID())
	}
	return result, err
}

// drain charges the shipper all the CPU that it used from its start to the last message.
func (t trial) drain(ctx context.Context) (figures, error) {
	if err := t.awaitPending(ctx, 0); err != nil {
		return figures{}, err
	}
	cpu, err := cpuTime(t.process.PID())
	return figures{rate: t.ledger.rate(), cpuMicros: float64(cpu.Microseconds()) / float64(t.scenario.Messages)}, err
}

// trickle proves with one record per partition that the shipper is reading, and times the rest.
func (t trial) trickle(ctx context.Context) (figures, error) {
	if t.scenario.Messages <= partitions || t.scenario.Dropped != nil {
		return figures{}, fmt.Errorf("a quiet scenario needs more than %d messages, and none dropped", partitions)
	}
	if err := t.kafka.Load(ctx, t.topic, partitions, partitions, t.scenario.Record); err != nil {
		return figures{}, err
	}
	if err := t.awaitPending(ctx, t.scenario.Messages-partitions); err != nil {
		return figures{}, err
	}
	sent := map[int]time.Time{}
	for seq := partitions; seq < t.scenario.Messages; seq++ {
		time.Sleep(quietInterval)
		record := t.scenario.Record(seq)
		record.Topic, record.Partition = t.topic, int32(seq%partitions)
		sent[seq] = time.Now()
		if err := t.kafka.ProduceSync(ctx, record).FirstErr(); err != nil {
			return figures{}, err
		}
	}
	if err := t.awaitPending(ctx, 0); err != nil {
		return figures{}, err
	}
	var millis []float64
	for seq, at := range sent {
		millis = append(millis, t.ledger.arrival(seq).Sub(at).Seconds()*1000)
	}
	idle, err := t.idlePercent()
	return figures{p99Millis: percentile(millis, 0.99), idlePercent: idle}, err
}

func (t trial) idlePercent() (float64, error) {
	time.Sleep(settleTime)
	before, errBefore := cpuTime(t.process.PID())
	time.Sleep(idleTime)
	after, errAfter := cpuTime(t.process.PID())
	return 100 * (after - before).Seconds() / idleTime.Seconds(), errors.Join(errBefore, errAfter)
}

// awaitPending waits until at most target messages are still to come, for as long as some keep coming.
func (t trial) awaitPending(ctx context.Context, target int) error {
	fewest, progressed := math.MaxInt, time.Now()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		pending, err := t.ledger.pending()
		switch {
		case err != nil:
			return fmt.Errorf("%w; the log ends:\n%s", err, t.process.Tail())
		case pending <= target:
			return nil
		case pending < fewest:
			fewest, progressed = pending, time.Now()
		case t.process.Exited() || time.Since(progressed) > stallLimit:
			return fmt.Errorf("%d messages never arrived; the log ends:\n%s", pending, t.process.Tail())
		}
	}
	return ctx.Err()
}

// percentile returns the nearest-rank percentile, and sorts values.
func percentile(values []float64, share float64) float64 {
	slices.Sort(values)
	return values[int(math.Ceil(share*float64(len(values))))-1]
}
