package bench

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// parserCase is a filter and its line, in which %d is the sequence number.
type parserCase struct {
	name, filter string
	// The line is head and then as many of part as give it its size. In a part, # is its number.
	head, part string
}

const sentence = "order was approved "

// parserScenarios give each parser a line of 200 B, and one ten times as long.
func parserScenarios() (scenarios []Scenario) {
	for _, c := range []parserCase{
		{"dissect", `"pattern": "%{at} %{+at} %{log.level} %{seq} [%{thread}] %{log.logger} - %{message}"`,
			"2026-10-04 12:00:01,250 INFO %d [http-worker-3] com.example.shop.OrderService - ", sentence},
		{"kv", `"target": "fields"`, `time=2026-10-04T12:00:01Z level=info seq=%d msg="order was approved" src=192.0.2.7`, " field#=some-value-#"},
		{"csv", `"columns": ["time", "seq", "user.name", "note", "source.ip", "status", "path", "agent", "a", "b", "c", "d", "e"]`,
			`2026-10-04T12:00:01Z,%d,ann,"approved, and sent",192.0.2.7,200,/shop/basket?id=7,Mozilla/5.0 (X11; Linux x86_64) Firefox/131.0`, ",some-other-value-#"},
		{"syslog", `"source": "message"`, `<38>1 2026-10-04T12:00:01.250Z web1.example.com shop 4242 ORDER [meta seq="%d"] `, sentence},
		{"grok", `"pattern": "%{COMBINEDAPACHELOG} %{INT:seq} "`,
			`192.0.2.7 - ann [04/Oct/2026:12:00:00 +0000] "GET /shop/basket?id=7 HTTP/1.1" 200 512 "https://example.com/" "Mozilla/5.0 (X11; Linux x86_64) Firefox/131.0" %d `, sentence},
		{"replace", `"pattern": "/(users|orders)/[0-9]+", "replacement": "/$1/:id"`, `{"seq":%d,"message":"`, "GET /users/#/orders/1842 was approved "},
		{"urldecode", `"plusAsSpace": true`, `{"seq":%d,"message":"/search?q=`, "green+tea%%20from%%20caf%%C3%%A9s&page=#&"},
		{"translate", `"field": "status", "target": "outcome", "dictionary": {"200": "OK", "404": "Not Found"}`, `{"seq":%d,"status":200,"message":"`, sentence},
	} {
		short := c.scenario("200B", plainSmall, 200, 500_000)
		scenarios = append(scenarios, short, c.scenario("2KB", short.name, 2000, 100_000))
	}
	return scenarios
}

func (c parserCase) scenario(suffix, baseline string, size, messages int) Scenario {
	line, source := c.head, `"valueFormat": "text"`
	for i := 0; len(line)+len(c.part)/2 < size; i++ {
		line += strings.ReplaceAll(c.part, "#", fmt.Sprint(i))
	}
	// A filter that changes one field finds no sequence number, so its line comes as JSON with one.
	if strings.HasPrefix(line, "{") {
		line, source = line+`"}`, ""
	}
	return Scenario{
		name: "parsers/" + c.name + "-" + suffix, baseline: baseline,
		input: &input{messages: messages, record: func(seq int) *kgo.Record { return kgo.SliceRecord(fmt.Appendf(nil, line, seq)) }},
		configure: func(config *client.Config) {
			config.Source, config.Transform = source, fmt.Sprintf(`"filters": [{"type": %q, %s}]`, c.name, c.filter)
		},
	}
}
