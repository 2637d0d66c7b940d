package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/mapping"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// enginePatience is how long a suggestion waits for an answer that it can do without.
const enginePatience = 10 * time.Second

// MappingRequest says what to suggest mappings from: the latest schema of Subject or, without one, the Sample.
type MappingRequest struct {
	Sample  PreviewRequest
	Subject string
	// Distribution, if set, is the engine to write for, and none is asked.
	Distribution string
}

// SuggestMappings writes and commits nothing. What it could not learn from the engine is in the notes.
func (a *App) SuggestMappings(ctx context.Context, request MappingRequest) (report mapping.Report, err error) {
	sample := new(mapping.Sample)
	if request.Subject != "" {
		sample, err = a.schemaSample(ctx, request.Subject)
	} else {
		err = a.Preview(ctx, request.Sample, sample.Add)
	}
	partial := errors.Is(err, mapping.ErrFull)
	if err != nil && !partial {
		return report, err
	}
	if request.Distribution != "" {
		report, err = sample.Suggest(a.indices, request.Distribution)
	} else {
		report, err = a.suggestBesideEngine(ctx, sample)
	}
	// A config must spell each index in one way.
	for _, mention := range append(a.config.mentions(a.opts.Indexer), transform.Index{Name: a.config.file.Sink.DefaultIndex}) {
		for i := range report.Indices {
			if report.Indices[i].Name == indexname.Canonical(mention.Name) {
				report.Indices[i].Name = mention.Name
			}
		}
	}
	report.Partial = partial
	return report, cmp.Or(err, ctx.Err())
}

func (a *App) suggestBesideEngine(ctx context.Context, sample *mapping.Sample) (mapping.Report, error) {
	var info engine.Info
	ask := func(question func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, enginePatience)
		defer cancel()
		return question(ctx)
	}
	client, unasked := engine.NewClient(a.config.file.Sink.Connection)
	if unasked == nil {
		defer client.Close()
		unasked = ask(func(ctx context.Context) (err error) {
			info, err = client.Info(ctx)
			return err
		})
	}
	report, err := sample.Suggest(a.indices, info.Distribution)
	for i := range report.Indices {
		ix, failure := &report.Indices[i], unasked
		if unasked != nil {
			ix.Notes = append(ix.Notes, "the engine did not say what it is, so this is for Elasticsearch; for OpenSearch, add --engine opensearch")
		}
		if unasked == nil || engine.StatusOf(unasked) != 0 { // a login may see its indices and not the cluster
			failure = ask(func(ctx context.Context) error { return ix.Compare(ctx, client) })
		}
		if failure != nil {
			ix.Notes = append(ix.Notes, "not compared with the live index: "+failure.Error())
		}
	}
	return report, err
}

func (a *App) schemaSample(ctx context.Context, subject string) (*mapping.Sample, error) {
	file := &a.config.file
	switch {
	case file.Source.SchemaRegistry == nil:
		return nil, errors.New("--subject needs sourceConfig.schemaRegistry")
	case file.Transform.Filters.Len() > 0 || a.opts.Indexer != nil:
		return nil, errors.New("a schema does not tell what filters or an indexer make of a message; take a sample with --last 1000")
	}
	client, err := registry.New(*file.Source.SchemaRegistry)
	if err != nil {
		return nil, err
	}
	schema, err := client.Latest(ctx, subject)
	if err != nil {
		return nil, fmt.Errorf("--subject %s: %w", subject, err)
	}
	types, err := decode.Types(ctx, client, schema)
	if err != nil {
		return nil, fmt.Errorf("--subject %s: %w", subject, err)
	}
	return mapping.FromSchema(a.indices[0].Name, types), nil
}
