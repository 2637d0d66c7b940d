// Package elastic writes documents and dead letters to Elasticsearch or OpenSearch. It creates
// missing indices, decides what each refusal means, and rescues documents that a mapping will not take.
package elastic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/observe"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// Options are the parts of a Sink.
type Options struct {
	Config Config
	// Indices is the master list.
	Indices []transform.Index
	// Rescue stores what fits of a document that the mapping refuses, where it would be rejected.
	Rescue bool
	// ValuesHidden is set when filters hide values, so that nothing of the original record is stored unasked.
	ValuesHidden bool
	// Indexer is set when a custom indexer makes the documents.
	Indexer bool
	// Keyed has the names in the master list that the config gives ids of the user's own, and Merges says whether it updates any.
	Keyed  []string
	Merges bool
	// Traced is set when items have trace ids, which are stored with provenance.
	Traced bool
	// Group is named in rescued documents, so that a replay leaves other groups' alone.
	Group    string
	Observer *observe.Observer
}

// Sink is the pipeline's Sink for an engine.
type Sink struct {
	opts    Options
	client  *engine.Client
	bulk    *bulk
	catalog *catalog
}

// NewSink connects to nothing yet. The caller closes the sink.
func NewSink(opts Options) (*Sink, error) {
	if len(opts.Indices) == 0 {
		return nil, errors.New("a Sink needs a default index; pass it the result of MasterList")
	}
	client, err := engine.NewClient(opts.Config.Connection)
	if err != nil {
		return nil, err
	}
	return &Sink{opts: opts, client: client, bulk: &bulk{client: client}, catalog: newCatalog(client, opts)}, nil
}

// Close releases the sink's connections.
func (s *Sink) Close() { s.client.Close() }

// Open waits for the engine, installs the declared templates and policies, and creates the missing
// indices of the master list. It fails only on a definition that the engine finds invalid.
func (s *Sink) Open(ctx context.Context) error {
	for failures := 1; ; failures++ {
		info, err := s.client.Info(ctx)
		// Writing needs no permission to ask.
		if refused, ok := errors.AsType[*engine.Error](err); err == nil || ok && (refused.Status == http.StatusForbidden || s.opts.Config.AWS != nil && refused.Status == http.StatusNotFound) {
			s.opts.Observer.Info("the engine is up", "nodes", s.client.String(), "distribution", info.Distribution, "version", info.Version)
			break
		}
		if err := s.pause(ctx, wait("connect", err), failures); err != nil {
			return err
		}
	}
	if err := s.atStart(ctx, func() *obstacle { return s.catalog.install(ctx) }); err != nil {
		return err
	}
	for _, definition := range s.opts.Indices {
		if indexname.IsTemplate(definition.Name) {
			continue
		}
		ix := s.catalog.index(definition.Name, definition.Name)
		if err := s.open(ctx, ix); err != nil {
			return err
		}
		s.tellLimits(ctx, ix)
	}
	return nil
}

func (s *Sink) open(ctx context.Context, ix *index) error {
	return s.atStart(ctx, func() *obstacle {
		_, blocked := s.catalog.prepare(ctx, ix, false)
		return blocked
	})
}

// atStart retries a step through pressure. An operator's problem does not hold up the start: the
// step is tried again when an item needs it, and the wait then has a position to show.
func (s *Sink) atStart(ctx context.Context, step func() *obstacle) error {
	for failures := 1; ; failures++ {
		blocked := step()
		if blocked == nil {
			return nil
		}
		if isInvalid(blocked.err) {
			return fmt.Errorf("sinkConfig: %w", blocked.result().Cause)
		}
		if result := blocked.result(); result.Verdict != pipeline.Pressure {
			s.opts.Observer.Warn("not ready for writing", "reason", result.Cause.Reason, "remedy", result.Cause.Remedy)
			return nil
		}
		if err := s.pause(ctx, blocked.result(), failures); err != nil {
			return err
		}
	}
}

func (s *Sink) pause(ctx context.Context, why flow.Result, failures int) error {
	if ctx.Err() == nil {
		s.opts.Observer.Await("the engine", why.Cause.Reason, why.Cause.Error(), "nodes", s.client.String())
	}
	return backoff.Wait(ctx, failures)
}

// target is the items of one Write that go to one index.
type target struct {
	index *index
	view  view
	items []*flow.Item
	// reviewed has the items whose outlines are not known to be harmless.
	reviewed []reviewed
	logged   []flow.Inexact
	// drafts has the items that each draft stands for, and homes the index that has a write's id.
	drafts   map[*flow.Item][]*flow.Item
	homes    map[*flow.Item]string
	clearing clearing
}

// Charge is the pipeline's Options.Charge. A rescue takes several times its document's memory, and a merge holds the stored document.
func (s *Sink) Charge(first *flow.Item) func(*flow.Item) int {
	const rescueFactor = 4
	ix, factor := s.catalog.index(first.Index, first.Definition), 1
	if ix.recent.checksFirst() {
		factor = rescueFactor
	}
	storedBytes := int(cmp.Or(ix.storedBytes.Load(), guessedBytes))
	return func(it *flow.Item) int {
		size := len(it.Body)
		if keepsColumns(it) || flow.Merges(it.Action) && it.Fenced && it.Script == nil {
			size = max(size, storedBytes)
		}
		return factor*size - len(it.Body)
	}
}

// Write sends the items in one bulk request, unless the engine takes only smaller ones.
func (s *Sink) Write(ctx context.Context, items []*flow.Item) {
	targets := s.group(items)
	s.catalog.noticeChanges(ctx, targets)
	request := s.bulk.newRequest(items)
	for _, t := range targets {
		if blocked := s.ready(ctx, t); blocked != nil {
			blocked.apply(t.items)
			s.awaitRebuild(ctx, t)
			t.items, t.reviewed, t.clearing = nil, nil, clearing{}
			continue
		}
		s.encode(ctx, t, request)
	}
	s.bulk.send(ctx, request)
	for _, t := range targets {
		s.followUp(ctx, t)
		t.awaitClearing()
		s.tellOfTwins(t)
		s.confirmPlaces(ctx, t)
		s.countInexact(ctx, t)
		s.awaitRebuild(ctx, t)
		t.conclude()
	}
}

// ready makes the index fit the items, and the items fit the index.
func (s *Sink) ready(ctx context.Context, t *target) (blocked *obstacle) {
	if t.view, blocked = s.catalog.prepare(ctx, t.index, false); blocked != nil {
		return blocked
	}
	if blocked = s.resolve(ctx, t); blocked != nil {
		return blocked
	}
	s.review(t)
	if blocked = s.catalog.chooseTypes(ctx, t); blocked != nil {
		return blocked
	}
	s.rescueAhead(ctx, t)
	return s.removeTwins(ctx, t, otherDocumentIDs)
}

// group keeps the order of the items within each index, which is all the order that matters.
func (s *Sink) group(items []*flow.Item) []*target {
	var targets []*target
	byName := make(map[string]*target)
	for len(items) > 0 {
		first, run := items[0], 1
		for run < len(items) && items[run].Index == first.Index {
			run++
		}
		if t := byName[first.Index]; t != nil {
			t.items = append(t.items, items[:run]...)
		} else {
			t = &target{index: s.catalog.index(first.Index, first.Definition), items: items[:run:run]}
			byName[first.Index], targets = t, append(targets, t)
		}
		items = items[run:]
	}
	return targets
}

// followUp acts on the engine's answers for one index.
func (s *Sink) followUp(ctx context.Context, t *target) {
	var unmapped []*flow.Item
	foreseen, repeated := 0, 0
	for _, it := range t.items {
		m, refusedBefore := it.Memo.(*memo)
		if refusedBefore && m.refusal.Meaning == engine.Conflict {
			t.settleConflict(it, m)
		}
		if refusedBefore && m.rescue.rounds > 0 {
			repeated++
		} else if refusedBefore && m.rescue.moved != "" {
			foreseen++
		}
		switch {
		case !refusedBefore:
		case it.Result.Verdict == pipeline.Stored && m.rescue.moved != "" && it.Copy != nil:
			it.Result.Verdict = pipeline.Rescued // a rebuild counts these in its report
		case it.Result.Verdict == pipeline.Stored && m.rescue.moved != "":
			it.Result.Verdict = pipeline.Rescued
			s.opts.Observer.Folded.Warn("rescued a document", it.Index+m.rescue.reason, "position", it.Record.Position.String(), "index", it.Index, "reason", m.rescue.reason,
				"remedy", "to store such documents whole, choose a type with kebridge mapping --last 1000, and run kebridge rebuild")
		case it.Result.Verdict == pipeline.Blocked && t.view.pinned && m.refusal.Error != nil && isDenied(m.refusal.Error):
			s.catalog.noteUnreadable(t.index) // the login may have its rights on the alias alone
		case it.Result.Verdict == pipeline.Blocked && m.refusal.Meaning == engine.Vanished:
			t.index.forget()
		case it.Result.Verdict == pipeline.Rejected && m.refusal.Meaning == engine.Unmappable && s.rescues(it):
			unmapped = append(unmapped, it)
		}
	}
	t.index.recent.tally(foreseen+len(unmapped), len(t.items)-repeated)
	if len(unmapped) > 0 {
		s.rescueRefused(ctx, t, unmapped)
	}
}
