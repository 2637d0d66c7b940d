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
	// smallWarmUp is the number of requests of one document that it takes before a steady rate counts.
	smallWarmUp = 20_000
	// Prebuilt bodies are posted this many at a time, which keeps a small engine busy even when it is far away.
	postsInFlight = 8
	postBytes     = 1 << 20
)

// engineScenarios set the bridge beside the most that a real engine takes, and rescued messages beside clean ones.
func engineScenarios(clean *input) []Scenario {
	misfits := &input{messages: engineMessages / 2, record: withMisfits(1)}
	return []Scenario{
		{name: "engine/prebuilt", input: clean, engine: true, measure: postPrebuilt},
		{name: "engine/1KB" + peerSuffix, baseline: "engine/prebuilt", input: clean, engine: true, program: rsyslog, measure: drainIntoMappedIndex},
		{name: "engine/1KB", baseline: "engine/1KB" + peerSuffix, input: clean, engine: true, configure: mapEvents},
		{name: "engine/far-1KB", baseline: "engine/1KB", input: clean, engine: true, configure: mapEvents, delay: farAway, once: true},
		{name: "engine/rescued-100%", baseline: "engine/1KB", input: misfits, engine: true, misfits: true, configure: mapEvents, once: true},
	}
}

// warmUp readies the real engine's JVM for a scenario: with large requests, and before one that
// has a steady rate, with small ones too.
func (b *bench) warmUp(ctx context.Context, next Scenario) error {
	const name = "(warming up)"
	for next.engine && !next.warms && b.indexed < b.size(engineWarmUp) {
		in := &input{messages: engineWarmUp / 4, record: auditEvents(1000), unloaded: true}
		if _, err := b.trial(ctx, Scenario{name: name, input: in, engine: true, measure: postPrebuilt}); err != nil {
			return err
		}
	}
	if !next.engine || next.input.perSecond == 0 || b.trickled {
		return nil
	}
	b.trickled = true
	in := &input{messages: smallWarmUp, record: auditEvents(1000), unloaded: true}
	_, err := b.trial(ctx, Scenario{name: name, input: in, engine: true, measure: func(ctx context.Context, t *trial) (figures, error) {
		return t.post(ctx, t.bulkBodies(1))
	}})
	return err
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
	return t.post(ctx, t.bulkBodies(postBytes))
}

func (t *trial) post(ctx context.Context, bodies []string) (figures, error) {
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
func (t *trial) bulkBodies(size int) (bodies []string) {
	var body []byte
	for partition := range partitions {
		for seq := partition; seq < t.messages; seq += partitions {
			if len(body) >= size {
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
