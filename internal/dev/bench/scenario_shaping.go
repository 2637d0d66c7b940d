package bench

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

const fiveFilters = `"filters": [
	{"type": "rename", "field": "action", "target": "event"},
	{"type": "exclude", "fields": ["traceId"]},
	{"type": "append", "field": "origin", "value": "{{ $topic }}-{{ $.office }}"},
	{"type": "convert", "field": "user.id", "to": "string"},
	{"type": "mask", "fields": ["ip"]}]`

const log4jFilter = `"filters": [{"type": "grok", "overwrite": "message",
	"pattern": "%{TIMESTAMP_ISO8601:logdate} %{LOGLEVEL:loglevel} %{INT:seq} %{GREEDYDATA:message}"}]`

// shapingScenarios filter and route messages as a config says.
func shapingScenarios(medium *input) []Scenario {
	shaped := func(name string, in *input, configure func(*client.Config)) Scenario {
		return Scenario{name: name, baseline: plainMedium, input: in, configure: configure, once: true}
	}
	return []Scenario{
		{name: "filters/five-1KB", baseline: plainMedium + peerSuffix, input: medium, configure: func(c *client.Config) { c.Transform = fiveFilters }},
		{name: "filters/grok-120B", baseline: plainSmall, input: &input{messages: 500_000, record: log4jLine}, configure: func(c *client.Config) {
			c.Source, c.Transform = `"valueFormat": "text"`, log4jFilter
		}},
		shaped("ids/key-1KB", keyedEvents(300_000, 60_000), sink(byKey)),
		shaped("routing/extra-1KB", medium, func(c *client.Config) { c.Transform = `"denied": {"if": "$.outcome == 'denied'"}` }),
		shaped("routing/templated-1KB", medium, func(c *client.Config) {
			c.Index = "audit-{{ $.user.role }}-{{ date($timestamp, 'yyyy.MM.dd') }}"
		}),
	}
}

func log4jLine(seq int) *kgo.Record {
	at := time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC).Add(time.Duration(seq) * 37 * time.Millisecond)
	return kgo.SliceRecord(fmt.Appendf(nil, "%s %s %d [http-worker-%d] com.example.shop.OrderService - order was approved for delivery",
		at.Format("2006-01-02 15:04:05,000"), [...]string{"INFO", "INFO", "WARN", "ERROR"}[seq%4], seq, seq%8))
}
