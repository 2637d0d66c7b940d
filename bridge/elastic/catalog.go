package elastic

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/eventor-bridge/kafka-elastic-bridge/bridge/pipeline"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/engine"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/misfit"
	"github.com/eventor-bridge/kafka-elastic-bridge/transform"
)

// maxKnownIndices bounds the catalog. A forgotten index is looked up again.
const maxKnownIndices = 4096

// catalog knows the indices that are written to, and creates those that are missing.
type catalog struct {
	client *engine.Client
	config Config
	master []transform.Index
	// needsField is set when ordinary documents carry the kebridge field.
	needsField bool
	log        *slog.Logger

	mu      sync.Mutex
	indices map[string]*index
	// created counts the indices made since day for names that messages brought.
	created int
	day     time.Time
}

// index is a name that is written to: an index, an alias or a data stream.
type index struct {
	name string
	// definition is the entry of the master list that stands for the name, or the zero value.
	definition transform.Index
	known      atomic.Bool

	// mu guards what follows, and is held across calls so that concurrent writes share one.
	mu   sync.Mutex
	view view
	// compared is set once the mapping was compared with the definition, and counted once the index counts as new.
	compared, counted bool

	habits habits
}

// view is what the engine last said about a name.
type view struct {
	alias, dataStream, timeSeries bool
	// mapping is that of the index which takes the writes, and mappingText its text apart from the kebridge field.
	mapping     *misfit.Mapping
	mappingText string
}

// obstacle is a failed call about an index.
type obstacle struct {
	action string
	err    error
}

func (o *obstacle) result() pipeline.Result {
	if cause, ok := errors.AsType[*pipeline.Cause](o.err); ok {
		return pipeline.Result{Verdict: pipeline.Rejected, Cause: cause}
	}
	return wait(o.action, o.err)
}

func (o *obstacle) apply(items []*pipeline.Item) {
	result := o.result()
	for _, it := range items {
		it.Result = result
	}
}

func newCatalog(client *engine.Client, opts Options) *catalog {
	return &catalog{
		client: client, config: opts.Config, master: opts.Indices, needsField: opts.Config.Provenance || opts.Traced,
		log: opts.Logger, indices: make(map[string]*index),
	}
}

func (c *catalog) index(name, definition string) *index {
	c.mu.Lock()
	defer c.mu.Unlock()
	ix := c.indices[name]
	if ix == nil {
		if len(c.indices) >= maxKnownIndices {
			clear(c.indices)
		}
		ix = &index{name: name}
		if i := slices.IndexFunc(c.master, func(entry transform.Index) bool { return entry.Name == definition }); i >= 0 {
			ix.definition = c.master[i]
		}
		c.indices[name] = ix
	}
	return ix
}

// forget has the next write look at the index again.
func (ix *index) forget() { ix.known.Store(false) }

func hasStatus(err error, status int) bool { return engine.StatusOf(err) == status }

// prepare makes sure that the index exists and can take the bridge's documents. With fresh, it asks
// the engine even if it has done so before.
func (c *catalog) prepare(ctx context.Context, ix *index, fresh bool) (view, *obstacle) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.known.Load() && !fresh {
		return ix.view, nil
	}
	err := c.describe(ctx, ix)
	if hasStatus(err, http.StatusNotFound) {
		ix.forget()
		if blocked := c.create(ctx, ix); blocked != nil {
			return view{}, blocked
		}
		err = c.describe(ctx, ix)
	}
	if err != nil {
		return view{}, &obstacle{"look at index " + ix.name, err}
	}
	c.compare(ix)
	if c.needsField {
		if blocked := c.addField(ctx, ix); blocked != nil {
			return view{}, blocked
		}
	}
	ix.known.Store(true)
	return ix.view, nil
}

func (c *catalog) describe(ctx context.Context, ix *index) error {
	reply, err := c.client.Call(ctx, esapi.IndicesGetRequest{
		Index:      []string{url.PathEscape(ix.name)},
		FilterPath: []string{"*.aliases", "*.mappings", "*.data_stream", "*.settings.index.mode", "*.settings.index.creation_date"},
	})
	if err != nil {
		return err
	}
	// Writes go to an alias's write index, or else to the newest.
	var current gjson.Result
	rank := func(info gjson.Result) (bool, int64) {
		return info.Get("aliases." + gjson.Escape(ix.name) + ".is_write_index").Bool(), info.Get("settings.index.creation_date").Int()
	}
	for _, info := range reply.ForEach {
		writes, created := rank(info)
		if bestWrites, bestCreated := rank(current); writes || !bestWrites && created >= bestCreated {
			current = info
		}
	}
	v := ix.view
	v.alias = current.Get("aliases." + gjson.Escape(ix.name)).Exists()
	v.dataStream = current.Get("data_stream").Exists()
	v.timeSeries = current.Get("settings.index.mode").Str == "time_series"
	mappings := current.Get("mappings")
	v.mapping = misfit.ParseMapping(mappings)
	v.mappingText, _ = sjson.Delete(strings.Clone(mappings.Raw), "properties."+jsonscan.ReservedField) // the path is valid
	ix.view = v
	return nil
}

// compare warns, once, where an index is not mapped as configured.
func (c *catalog) compare(ix *index) {
	if ix.compared || ix.definition.Mappings == nil {
		return
	}
	ix.compared = true
	const most = 10
	if found := ix.view.mapping.Differences(misfit.ParseMapping(gjson.ParseBytes(ix.definition.Mappings))); len(found) > 0 {
		c.log.Warn("an existing index is mapped otherwise than configured, and is left as it is", "index", ix.name,
			"differences", strings.Join(found[:min(len(found), most)], "; "), "remedy", "update its mapping, or reindex into a new index")
	}
}

// addField maps what the index lacks of the kebridge field. It is the only change made to an
// existing index. The caller holds the index's lock.
func (c *catalog) addField(ctx context.Context, ix *index) *obstacle {
	missing := missingFieldMapping(ix.view.mapping)
	if missing == "" {
		return nil
	}
	_, err := c.client.Call(ctx, esapi.IndicesPutMappingRequest{
		Index:          []string{url.PathEscape(ix.name)},
		Body:           strings.NewReader(fmt.Sprintf(`{"properties":{"kebridge":%s}}`, missing)),
		WriteIndexOnly: new(true),
	})
	if err == nil {
		err = c.describe(ctx, ix)
	}
	if err != nil {
		return &obstacle{"map the kebridge field in index " + ix.name, err}
	}
	return nil
}

// noticeDeletions forgets the targets that are gone, before a write has the engine create them
// without their definition. Aliases and data streams need no check: a write to a missing alias is
// refused, and a data stream's template outlives it.
func (c *catalog) noticeDeletions(ctx context.Context, targets []*target) {
	const namesPerCall = 4 // so that the longest names, escaped, fit a request line
	var checked []*index
	for _, t := range targets {
		ix := t.index
		defined := ix.isDefined() || c.needsField
		if defined && ix.known.Load() && !lists(c.config.DataStreams, ix.definition.Name) && !lists(c.config.WriteAliases, ix.definition.Name) {
			checked = append(checked, ix)
		}
	}
	for chunk := range slices.Chunk(checked, namesPerCall) {
		var names []string
		for _, ix := range chunk {
			names = append(names, url.PathEscape(ix.name))
		}
		_, err := c.client.Call(ctx, esapi.IndicesExistsRequest{Index: names})
		if hasStatus(err, http.StatusNotFound) {
			for _, ix := range chunk {
				ix.forget()
			}
		} else if err != nil {
			return // the write will meet the same trouble, and report it
		}
	}
}
