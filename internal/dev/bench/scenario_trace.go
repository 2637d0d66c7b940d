package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	traceOn          = `"trace": true`
	messagesPerOrder = 5
	tracesTimed      = 100
	viewsTimed       = 20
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

// traceCommandScenarios time kebridge trace and the page. Filling the engine for that also warms it up.
func traceCommandScenarios() []Scenario {
	orders := &input{messages: 1_000_000, record: orderEvents(200)}
	return []Scenario{
		{name: "engine/trace-command", input: orders, engine: true, configure: sink(traceOn), measure: timeTraces, once: true, warms: true},
		{name: "engine/trace-page", input: orders, engine: true, configure: sink(traceOn), measure: timeViews, once: true, warms: true},
	}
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

// timeViews fills the engine, and times what each view of the page asks for. The figures are those of the slowest view.
func timeViews(ctx context.Context, t *trial) (slowest figures, err error) {
	api, err := t.servePage(ctx)
	if err != nil {
		return slowest, err
	}
	first, err := call(ctx, http.MethodGet, api+"search", "")
	if err != nil {
		return slowest, err
	}
	// Each time, {n} is another number.
	for _, view := range []struct{ path, proof string }{
		{"status?of=kafka", "kafka.partitions.0"},
		{"status?of=engine", "engine.indices.0"},
		{"histogram?period=24h", "bars.0"},
		{"holdings", "indices.0"},
		{"fields", "topics.0"},
		{"search", "documents.0"},
		{"search?after=" + first.Get("more").Str, "documents.0"},
		{"search?q=outcome:denied+AND+user.id:>1000&since=3650d", "documents.0"},
		{"search?q=order-{n}", "documents.0"},
		{"search?q=outcom:denied", "instead"},
		{"search?only=dead-lettered", "documents"},
		{"document?index=" + t.config.Index + "&id=" + url.QueryEscape(first.Get("documents.0.id").Str), "message"},
		{"trace?id=order-{n}", "steps.4"},
		{"trace?id=" + t.config.Topic + "/0/{n}", "fate"},
	} {
		var millis []float64
		for n := range viewsTimed {
			// Under a running bridge each refresh empties this cache.
			if _, err := call(ctx, http.MethodPost, t.realEngine+"/"+t.config.Index+"/_cache/clear?request=true", ""); err != nil {
				return slowest, err
			}
			began := time.Now()
			answer, err := call(ctx, http.MethodGet, api+strings.ReplaceAll(view.path, "{n}", strconv.Itoa(n)), "")
			millis = append(millis, time.Since(began).Seconds()*1000)
			if err != nil || !answer.Get(view.proof).Exists() {
				return slowest, errors.Join(err, fmt.Errorf("%s has no %s: %.300s", view.path, view.proof, answer.Raw))
			}
		}
		own := latencyFigures(millis)
		fmt.Fprintf(t.Progress, "  %-40.40s p50 %.0f ms, p99 %.0f ms\n", view.path, own.p50Millis, own.p99Millis)
		if own.p50Millis > slowest.p50Millis {
			slowest = own
		}
	}
	return slowest, nil
}

// servePage returns the address at which the page asks.
func (t *trial) servePage(ctx context.Context) (api string, err error) {
	if err := t.fill(ctx, t.config.Index); err != nil {
		return "", err
	}
	cmd, err := t.command(t.Binary, "ui", "--listen", "127.0.0.1:0")
	if err == nil {
		err = t.launch(cmd)
	}
	if err != nil {
		return "", err
	}
	announcement := regexp.MustCompile(`The page is at (\S+/)\n`)
	err = t.process.Await(ctx, func() error {
		found := announcement.FindStringSubmatch(t.process.Logs())
		if found == nil {
			return errors.New("the page has no address yet")
		}
		api = found[1] + "api/"
		return nil
	})
	return api, err
}
