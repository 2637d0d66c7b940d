package elastic

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/flow/backoff"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/indexname"
)

// This file has what a rebuild needs of the sink: the next index for a name, and bridges that wait for it.

// RebuildMark ends the name of a hidden alias on an index that a rebuild is about to replace.
const RebuildMark = "-rebuilding"

// Definition returns the name in the master list that stands for an index, or "".
func (s *Sink) Definition(index string) (found string) {
	for _, entry := range s.opts.Indices {
		if name, err := indexname.Parse(entry.Name); entry.Name == index || found == "" && err == nil && name.Covers(index) {
			found = entry.Name
		}
	}
	return found
}

// Wanted returns the settings, by their names without "index.", and the mappings that a name would get if it were
// created now: those of the engine's index templates, under those of the config.
func (s *Sink) Wanted(ctx context.Context, name string) (settings map[string]gjson.Result, mappings string, err error) {
	c, ix := s.catalog, s.catalog.index(name, s.Definition(name))
	layers, err := c.templatesOf(ctx, name)
	if err != nil {
		return nil, "", err
	}
	if declared := c.config.templateFor(name); declared != "" {
		layers = []gjson.Result{gjson.GetBytes(c.config.IndexTemplates[declared], "template")} // the engine may have an earlier one
		if gjson.GetBytes(c.config.IndexTemplates[declared], "composed_of").Exists() {
			return nil, "", fmt.Errorf("sinkConfig.indexTemplates.%s has component templates; put it into the engine, and take it out of the config", declared)
		}
	}
	settings, mappings = make(map[string]gjson.Result), "{}"
	for _, layer := range append(layers, gjson.Parse(c.definitionOf(ix, ""))) {
		eachSetting("", layer.Get("settings"), func(name string, value gjson.Result) { settings[name] = value })
		mappings = merge(mappings, cmp.Or(layer.Get("mappings").Raw, "{}"))
	}
	return settings, mappings, nil
}

// templatesOf returns what the engine's templates say of a name, the weakest first.
func (c *catalog) templatesOf(ctx context.Context, name string) (layers []gjson.Result, _ error) {
	composable, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: "/_index_template"})
	if err != nil {
		return nil, err
	}
	var strongest gjson.Result
	for _, entry := range composable.Get("index_templates").ForEach {
		if applies(entry.Get("index_template"), name) && entry.Get("index_template.priority").Int() >= strongest.Get("index_template.priority").Int() {
			strongest = entry
		}
	}
	if strongest.Exists() { // the engine cannot simulate an index under a name that an alias has
		simulated, err := c.client.Call(ctx, engine.Raw{Method: http.MethodPost, Path: templateAPI + "_simulate/" + url.PathEscape(strongest.Get("name").Str)})
		return []gjson.Result{simulated.Get("template")}, err
	}
	legacy, err := c.client.Call(ctx, engine.Raw{Method: http.MethodGet, Path: "/_template"})
	for _, template := range legacy.ForEach {
		if applies(template, name) {
			layers = append(layers, template)
		}
	}
	slices.SortFunc(layers, func(a, b gjson.Result) int { return cmp.Compare(a.Get("order").Int(), b.Get("order").Int()) })
	return layers, err
}

// CreateSuccessor creates the index that is to take over a name. Its documents go through an alias, which the sink never creates.
func (s *Sink) CreateSuccessor(ctx context.Context, index, alias, definition string) error {
	ix := s.catalog.index(alias, "")
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.view.alias = true
	return s.catalog.createIndex(ctx, index, definition)
}

// RollOver gives a data stream or a rolling alias today's definition, from its next index on. It returns that index.
func (s *Sink) RollOver(ctx context.Context, name string, dataStream bool) (next string, err error) {
	c, ix, body := s.catalog, s.catalog.index(name, s.Definition(name)), ""
	switch declared := c.config.templateFor(name + firstSuffix); {
	case dataStream && c.config.templateFor(name) != "":
		err = c.replaceTemplate(ctx, c.config.templateFor(name))
	case dataStream && ix.isDefined():
		err = c.putOwnTemplate(ctx, ix, name, dataStreamMember)
	case dataStream:
	case declared != "":
		err, body = c.replaceTemplate(ctx, declared), c.definitionOf(ix, "")
	default:
		err, body = c.defineSeries(ctx, ix), c.definitionOf(ix, "")
	}
	if err != nil {
		return "", fmt.Errorf("cannot update the index template: %w", err)
	}
	reply, err := c.client.Call(ctx, engine.Raw{Method: http.MethodPost, Path: url.PathEscape(name) + "/_rollover", Body: []byte(body)})
	return reply.Get("new_index").Str, err
}

func (c *catalog) replaceTemplate(ctx context.Context, name string) error {
	body := c.completeTemplate(string(c.config.IndexTemplates[name]))
	_, err := c.client.Call(ctx, engine.Raw{Method: http.MethodPut, Path: templateAPI + url.PathEscape(name), Body: []byte(body)})
	return err
}

// awaitRebuild keeps the items that have met a rebuild's write block until that is over, and has them
// sent again at once. Such a block is no operator's problem, so it never makes a dead letter.
func (s *Sink) awaitRebuild(ctx context.Context, t *target) {
	const patience, interval = 3 * time.Second, 50 * time.Millisecond
	isBlocked := func(it *flow.Item) bool {
		return it.Result.Verdict == pipeline.Blocked && it.Result.Cause != nil && hasStatus(it.Result.Cause.Err, http.StatusForbidden) && !isDenied(it.Result.Cause.Err)
	}
	if !slices.ContainsFunc(t.items, isBlocked) {
		return
	}
	result := flow.Result{Verdict: pipeline.Resend}
	for start, first := time.Now(), true; ; first = false {
		v, blocked := s.catalog.prepare(ctx, t.index, true)
		if blocked != nil || first && !v.rebuilding && v.uuid == t.view.uuid {
			return
		}
		if !v.rebuilding {
			break
		}
		if time.Since(start) > patience {
			result = flow.Result{Verdict: pipeline.Pressure, Cause: &pipeline.Cause{
				Stage: pipeline.StageIndex, Reason: "a rebuild has blocked its index",
				Remedy: "if the rebuild is no longer running, run kebridge rebuild --abort --index " + t.index.name,
			}}
			break
		}
		if backoff.Sleep(ctx, interval) != nil {
			return
		}
	}
	for _, it := range t.items {
		if isBlocked(it) {
			it.Result = result
		}
	}
}
