package chaos

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/client"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/sink/elastic"
)

// call asks the engine itself, not the proxy, and fails on a refusal.
func (t *trial) call(ctx context.Context, method, path, body string) (gjson.Result, error) {
	status, reply, err := client.Request(ctx, method, t.run.servers.engineURL+path, body)
	if err == nil && (status != http.StatusOK || reply.Get("_shards.failed").Int() > 0) {
		err = fmt.Errorf("%s %s: %d %.500s", method, path, status, reply.Raw)
	}
	return reply, err
}

// readTopic builds the model from what Kafka holds, which is what the instances were given.
func (t *trial) readTopic(ctx context.Context) (*model, error) {
	reader, err := client.NewKafka(t.run.servers.kafkaAddr, kgo.ConsumeTopics(t.name))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m := newModel(t.merged)
	for read := (offsets{}); read != t.ends; {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("read the topic up to %v, at %v: %w", t.ends, read, err)
		}
		for _, record := range fetches.Records() {
			m.apply(t.workload.recall(record))
			read[record.Partition] = record.Offset + 1
		}
	}
	return m, nil
}

// check compares every document and dead letter with the model.
func (t *trial) check(ctx context.Context, m *model) (checked int, _ Findings, _ error) {
	c := newChecker(m)
	for index, toEntry := range map[string]func(string, gjson.Result) entry{t.name: m.documentEntry, elastic.DeadLetterIndex(t.name): letterEntry} {
		err := t.scan(ctx, index, func(hit gjson.Result) {
			checked++
			c.observe(toEntry(hit.Get("_id").Str, hit.Get("_source")))
		})
		if err != nil {
			return 0, Findings{}, err
		}
	}
	return checked, c.finish(), nil
}

func (t *trial) scan(ctx context.Context, index string, visit func(hit gjson.Result)) error {
	if _, err := t.call(ctx, http.MethodPost, "/"+index+"/_refresh", ""); err != nil {
		return err
	}
	page, err := t.call(ctx, http.MethodPost, "/"+index+"/_search?scroll=2m", `{"size":10000,"sort":["_doc"]}`)
	for err == nil {
		hits := page.Get("hits.hits").Array()
		if len(hits) == 0 {
			break
		}
		for _, hit := range hits {
			visit(hit)
		}
		page, err = t.call(ctx, http.MethodPost, "/_search/scroll", `{"scroll":"2m","scroll_id":`+page.Get("_scroll_id").Raw+`}`)
	}
	return err
}
