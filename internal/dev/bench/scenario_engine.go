package bench

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/format/docid"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/bulkline"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

const (
	// engineMessages take the engine several seconds, so that a run spans its refreshes and collections.
	engineMessages = 160_000
	// engineWarmUp is the number of documents that the engine takes before a rate counts.
	engineWarmUp = 400_000
	// Prebuilt bodies are posted this many at a time, which keeps a small engine busy even when it is far away.
	postsInFlight = 8
	postBytes     = 1 << 20
)

// engineScenarios set the bridge beside the most that a real engine takes, and rescued messages beside clean ones.
func engineScenarios(clean *input) []Scenario {
	misfits := &input{messages: engineMessages, record: withMisfits(1)}
	someMisfits := &input{messages: engineMessages, record: withMisfits(100)}
	keyed, hot := keyedEvents(engineMessages, 10_000*partitions), keyedEvents(engineMessages/4, partitions)
	const upserts, unfenced = byKey + `, "action": "upsert"`, `, "version": "none"`
	return []Scenario{
		{name: "engine/keyed-unfenced", input: keyed, engine: true, configure: sink(byKey + unfenced)},
		{name: "engine/keyed", baseline: "engine/keyed-unfenced", input: keyed, engine: true, configure: sink(byKey)},
		{name: "engine/upsert-unfenced", input: keyed, engine: true, configure: sink(upserts + unfenced)},
		{name: "engine/upsert", baseline: "engine/upsert-unfenced", input: keyed, engine: true, configure: sink(upserts)},
		{name: "engine/upsert-hot", baseline: "engine/upsert", input: hot, engine: true, configure: sink(upserts)},
		{name: "engine/prebuilt", input: clean, engine: true, measure: postPrebuilt},
		{name: "engine/1KB", baseline: "engine/prebuilt", input: clean, engine: true, configure: mapEvents},
		{name: "engine/1KB" + peerSuffix, baseline: "engine/1KB", input: clean, engine: true, program: rsyslog, measure: drainIntoMappedIndex},
		{name: "engine/apart-prebuilt", input: clean, engine: true, apart: true, measure: postPrebuilt},
		{name: "engine/apart-1KB", baseline: "engine/apart-prebuilt", input: clean, engine: true, apart: true, configure: mapEvents},
		{name: "engine/far-prebuilt", baseline: "engine/prebuilt", input: clean, engine: true, delay: farAway, measure: postPrebuilt},
		{name: "engine/far-1KB", baseline: "engine/1KB", input: clean, engine: true, configure: mapEvents, delay: farAway},
		{name: "engine/rescued-1%", baseline: "engine/1KB", input: someMisfits, engine: true, misfits: true, configure: mapEvents},
		{name: "engine/rescued-100%", baseline: "engine/1KB", input: misfits, engine: true, misfits: true, configure: mapEvents},
	}
}

// warmUp readies the real engine for a scenario. One that runs once is long enough to do that itself.
func (b *bench) warmUp(ctx context.Context, next Scenario) error {
	for next.engine && !next.once && b.indexed < b.size(engineWarmUp) {
		load := Scenario{name: "(warming up)", input: &input{messages: engineWarmUp / 4, record: auditEvents(1000)}, engine: true, measure: postPrebuilt}
		if _, err := b.trial(ctx, load, "warm-up"); err != nil {
			return err
		}
	}
	return nil
}

// drainIntoMappedIndex is drain for a program that creates no index.
func drainIntoMappedIndex(ctx context.Context, t *trial) (figures, error) {
	if err := t.createMappedIndex(ctx); err != nil {
		return figures{}, err
	}
	return drain(ctx, t)
}

func (t *trial) createMappedIndex(ctx context.Context) error {
	_, err := call(ctx, http.MethodPut, t.config.Engine+"/"+t.config.Index, `{"mappings": `+eventMappings()+`}`)
	return err
}

// postPrebuilt posts the documents that the bridge would, from bodies that are ready before the clock starts.
func postPrebuilt(ctx context.Context, t *trial) (figures, error) {
	bodies := t.bulkBodies()
	if err := t.createMappedIndex(ctx); err != nil {
		return figures{}, err
	}
	var posts errgroup.Group
	posts.SetLimit(postsInFlight)
	for _, body := range bodies {
		posts.Go(func() error {
			_, err := call(ctx, http.MethodPost, t.config.Engine+"/_bulk?filter_path=errors", body)
			return err
		})
	}
	if err := posts.Wait(); err != nil {
		return figures{}, err
	}
	return figures{rate: t.ledger.rate()}, t.checkCount(ctx, t.config.Index)
}

// bulkBodies has the records in the order of their partitions and offsets, under position ids.
func (t *trial) bulkBodies() (bodies []string) {
	var body []byte
	for partition := range partitions {
		for seq := partition; seq < t.messages; seq += partitions {
			if len(body) >= postBytes {
				bodies, body = append(bodies, string(body)), body[:0]
			}
			record := t.input.record(seq)
			origin := docid.Origin{
				Position:  transform.Position{Topic: t.config.Topic, Partition: int32(partition), Offset: int64(seq / partitions)},
				Timestamp: time.Now(),
			}
			action := bulkline.Action{Verb: "index", Index: t.config.Index, ID: origin.ID(record.Key, record.Value)}
			body = fmt.Appendf(action.Append(body), "%s\n", record.Value)
		}
	}
	return append(bodies, string(body))
}
