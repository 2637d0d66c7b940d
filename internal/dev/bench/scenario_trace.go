package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	traceOn          = `"trace": true`
	messagesPerOrder = 5
	tracesTimed      = 100
)

// traceScenarios pass records with a key and headers through, without trace and with it.
func traceScenarios() []Scenario {
	small := &input{messages: 1_000_000, record: orderEvents(200)}
	medium := &input{messages: 500_000, record: orderEvents(1000)}
	return []Scenario{
		{name: "headers/200B", baseline: plainSmall, input: small},
		{name: "headers/1KB", baseline: plainMedium, input: medium},
		{name: "trace/200B", baseline: "headers/200B", input: small, configure: sink(traceOn)},
		{name: "trace/1KB", baseline: "headers/1KB", input: medium, configure: sink(traceOn)},
	}
}

// traceCommandScenarios time kebridge trace. Filling the engine for that also warms it up.
func traceCommandScenarios() []Scenario {
	return []Scenario{{
		name: "engine/trace-command", input: &input{messages: 1_000_000, record: orderEvents(200)},
		engine: true, configure: sink(traceOn), measure: timeTraces, once: true, warms: true,
	}}
}

func orderKey(order int) string { return "order-" + strconv.Itoa(order) }

// orderEvents makes audit events with three headers. A few in a row share a key and a trace id.
func orderEvents(size int) func(int) *kgo.Record {
	events := auditEvents(size)
	return func(seq int) *kgo.Record {
		record, order := events(seq), seq/messagesPerOrder
		random := rand.NewPCG(seed, uint64(order))
		record.Key = []byte(orderKey(order))
		record.Headers = []kgo.RecordHeader{
			{Key: "traceparent", Value: fmt.Appendf(nil, "00-%016x%016x-%016x-01", random.Uint64(), random.Uint64(), seq+1)},
			{Key: "content-type", Value: []byte("application/json")},
			{Key: "producer", Value: []byte("order-service")},
		}
		return record
	}
}

// timeTraces fills the engine, and times kebridge trace from its start to its exit, each time for another id.
func timeTraces(ctx context.Context, t *trial) (figures, error) {
	if err := t.fill(ctx, t.config.Index); err != nil {
		return figures{}, err
	}
	var millis []float64
	orders := t.messages / messagesPerOrder
	for _, order := range rand.New(rand.NewPCG(seed, 0)).Perm(orders)[:min(orders, tracesTimed)] {
		cmd, err := t.command(t.Binary, "trace", orderKey(order))
		if err != nil {
			return figures{}, err
		}
		began := time.Now()
		output, err := cmd.CombinedOutput()
		millis = append(millis, time.Since(began).Seconds()*1000)
		if want := fmt.Sprintf("%s: %d messages", orderKey(order), messagesPerOrder); err != nil || !strings.HasPrefix(string(output), want) {
			return figures{}, fmt.Errorf("want %q, but trace ended (%s) with:\n%s", want, cmd.ProcessState, output)
		}
	}
	return latencyFigures(millis), nil
}
