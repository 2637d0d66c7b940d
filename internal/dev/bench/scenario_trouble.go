package bench

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
)

// misfit is a member that an index with eventMappings refuses.
const misfit = `"user":{"id":"none"`

// eventMappings is what an engine makes of audit events. The endpoint maps nothing by itself.
func eventMappings() string {
	return strings.NewReplacer(
		"TEXT", `{"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}`, "LONG", `{"type": "long"}`,
	).Replace(`{"properties": {
		"seq": LONG, "@timestamp": {"type": "date"}, "action": TEXT, "outcome": TEXT, "user": {"properties": {"id": LONG, "role": TEXT}},
		"ip": TEXT, "traceId": TEXT, "office": TEXT, "tags": TEXT, "message": TEXT,
		"http": {"properties": {"method": TEXT, "path": TEXT, "durationMs": {"type": "float"}, "cached": {"type": "boolean"}}},
		"changes": {"properties": {"field": TEXT, "from": TEXT, "to": TEXT, "revision": LONG}}}}`)
}

// troubleScenarios have an endpoint that is far away, refuses some documents, or is down.
func troubleScenarios(medium *input) []Scenario {
	return []Scenario{
		{name: "far/1KB", baseline: plainMedium, input: medium, delay: farAway, once: true},
		{
			name: "rescued/1%-1KB", baseline: plainMedium, input: &input{messages: 200_000, record: withMisfits(100)},
			misfits: true, configure: mapEvents, once: true,
		},
		{name: "outage/1KB", baseline: plainMedium, input: medium, measure: drainAfterOutage, once: true},
	}
}

func mapEvents(c *client.Config) {
	c.Sink = fmt.Sprintf(`"indexMappings": {%q: %s}`, c.Index, eventMappings())
}

// withMisfits makes 1 KB events, of which one in so many has a misfit in each partition.
func withMisfits(oneIn int) func(int) *kgo.Record {
	events, userID := auditEvents(1000), regexp.MustCompile(`"user":\{"id":\d+`)
	return func(seq int) *kgo.Record {
		record := events(seq)
		if seq/partitions%oneIn == 0 {
			record.Value = userID.ReplaceAllLiteral(record.Value, []byte(misfit))
		}
		return record
	}
}

// drainAfterOutage has the endpoint fail from the first bulk request on, with the whole topic
// as the backlog. The rate is that after the outage; CPU and memory include it.
func drainAfterOutage(ctx context.Context, t *trial) (figures, error) {
	t.link.outage.Store(int64(t.Outage))
	t.patience += t.Outage
	began := time.Now()
	result, err := drain(ctx, t)
	if err == nil && time.Since(began) < t.Outage {
		err = fmt.Errorf("the messages arrived within the outage of %s", t.Outage)
	}
	return result, err
}
